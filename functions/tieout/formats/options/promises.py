"""The read options that say what a sender promises about a delivery, such as its count of rows."""

from typing import Annotated

from pydantic import Field

from tieout.settings import Settings

Template = Annotated[str, Field(min_length=1)]


class ControlFile(Settings):
    path: Annotated[str, Field(min_length=1)]
    holds: Template


class PromiseOptions(Settings):
    first_line: Template | None = None
    trailer: Template | None = None
    control: ControlFile | None = None
