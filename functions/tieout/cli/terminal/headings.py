"""Groups a command's options under headings in its help. typer does that only when it draws boxes."""

from collections.abc import Mapping
from typing import Any

from typer.core import TyperCommand


def with_headings(headings: Mapping[str, str]) -> type[TyperCommand]:
    """A class of command whose help starts a new section at each option that `headings` names."""

    class GroupedCommand(TyperCommand):
        def format_options(self, ctx: Any, formatter: Any) -> None:
            sections: dict[str, list[tuple[str, str]]] = {}
            heading = "Arguments"
            for parameter in self.get_params(ctx):
                heading = headings.get(parameter.name or "", heading)
                if line := parameter.get_help_record(ctx):
                    sections.setdefault(heading, []).append(line)
            for heading, lines in sections.items():
                with formatter.section(heading):
                    formatter.write_dl(lines)

    return GroupedCommand
