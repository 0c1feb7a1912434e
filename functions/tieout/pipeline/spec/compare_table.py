"""The [compare] table of a pipeline file, or one of its [[compare]] tables."""

import re
from collections.abc import Callable
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from tieout.comparison.options import CompareOptions
from tieout.comparison.summary import OUTPUTS
from tieout.connectors.guards import refuse_password
from tieout.engine.read.wanted import Text, Wanted
from tieout.errors import BadInput
from tieout.formats.options import refuse_on_spark
from tieout.formats.registry import format_of_name
from tieout.pipeline.spec import templates

PREVIOUS = "previous"
UNNAMED = "[compare]"
"""The label of a pipeline's single comparison, which has no name."""

_RESULT_FOLDERS = (*OUTPUTS, "error", "summary", "report")


def check_name(name: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][\w-]{0,39}", name, re.ASCII):
        raise ValueError(f'"{name}" cannot name a {what}. Use up to 40 letters, digits, "-" and "_".')
    return name


class SideSpec(Wanted):
    """A side as written in a pipeline file. Its path, table, query and partition may hold placeholders."""

    source: Text | None = None
    path: Annotated[str, AfterValidator(refuse_password)] | None = None

    def with_promises(self, in_path: Callable[[str], str], in_line: Callable[[str], str]) -> Self:
        """The side with its control file's path rewritten, and the lines that its files must hold."""
        changes: dict[str, Any] = {
            key: in_line(text) for key in ("first_line", "trailer") if (text := getattr(self, key))
        }
        if control := self.control:
            changes["control"] = control.model_copy(
                update={"path": in_path(control.path), "holds": in_line(control.holds)}
            )
        return self.model_copy(update=changes)


class CompareSpec(CompareOptions):
    a: SideSpec
    b: SideSpec
    keep: Annotated[int, Field(ge=2, strict=True)] = 30
    allow_empty: bool = False
    continues: Text | Literal[False] | None = None
    """The label of the comparison whose baseline this one takes over. False for none, and None to work it out."""

    @property
    def label(self) -> str:
        """What the ledger and messages call this comparison."""
        return UNNAMED

    @property
    def sides(self) -> dict[str, SideSpec]:
        return {"a": self.a, "b": self.b}

    @property
    def uses_previous(self) -> bool:
        return self.a.path == PREVIOUS

    @property
    def user_sides(self) -> tuple[SideSpec, ...]:
        """The sides that are read from the user's own paths: both, or only b when a is "previous"."""
        return (self.b,) if self.uses_previous else (self.a, self.b)

    def options(self, engine: Literal["arrow", "spark"], **changes: Any) -> CompareOptions:
        """The table's compare options alone, with the engine that was chosen and any `changes`."""
        values = self.model_dump(include=set(CompareOptions.model_fields))
        return CompareOptions.model_validate(values | changes | {"engine": engine})

    @field_validator("continues", mode="before")
    @classmethod
    def _be_a_name_or_false(cls, continues: Any) -> Any:
        if continues is not False and not (continues and isinstance(continues, str)):
            raise ValueError(f'give the comparison\'s former name, or "{UNNAMED}" if it had none, or false.')
        return continues

    @field_validator("a", "b", mode="before")
    @classmethod
    def _read_bare_path(cls, side: Any) -> Any:
        return {"path": side} if isinstance(side, str) else side

    @model_validator(mode="after")
    def _check_previous(self) -> Self:
        if self.b.path == PREVIOUS:
            raise ValueError('only a can be "previous": b is the new delivery.')
        if not self.uses_previous and (self.a.path or "").strip().lower() == PREVIOUS:
            raise ValueError(f'write a = "previous", exactly so. For a folder of that name, write "{self.a.path}/".')
        if self.uses_previous and self.a.model_fields_set != {"path"}:
            raise ValueError('"previous" is read with the options that b had when it was delivered. Leave them out.')
        if not self.uses_previous and (idle := sorted({"keep", "continues"} & self.model_fields_set)):
            raise ValueError(f'{idle[0]} applies only with a = "previous". Leave it out.')
        return self

    @model_validator(mode="after")
    def _check_compression(self) -> Self:
        """Refuses now what a run would refuse at night. A folder's format shows only then."""
        if self.compression and not self.output_format:
            side = self.user_sides[0]
            if side.path is None or (side.read.format or format_of_name(side.path)) == "parquet":
                raise ValueError(
                    "compression applies to text outputs, and those of a table or of Parquet can be Parquet. "
                    'Set output_format = "csv" or "jsonl", or leave compression out.'
                )
        return self

    @model_validator(mode="after")
    def _check_spark(self) -> Self:
        for side in self.user_sides if self.engine != "arrow" else ():
            try:
                refuse_on_spark(self, templates.as_glob(side.path or ""), side.read)
            except BadInput as error:
                raise ValueError(str(error)) from None
        return self


class NamedCompareSpec(CompareSpec):
    name: str

    @property
    def label(self) -> str:
        return self.name

    @field_validator("name")
    @classmethod
    def _name_a_free_folder(cls, name: str) -> str:
        if name.lower() in _RESULT_FOLDERS:
            raise ValueError(f'tieout has a folder "{name.lower()}" of its own among the results. Choose another name.')
        return check_name(name, "comparison")
