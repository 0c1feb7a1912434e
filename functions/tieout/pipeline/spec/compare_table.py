"""The [compare] table of a pipeline file."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from tieout.comparison.options import CompareOptions
from tieout.connectors.guards import refuse_password
from tieout.engine.read.wanted import Text, Wanted
from tieout.errors import BadInput
from tieout.formats.options import refuse_on_spark
from tieout.formats.registry import format_of_name
from tieout.pipeline.spec import templates

PREVIOUS = "previous"


class SideSpec(Wanted):
    """A side as written in a pipeline file. Its path, table, query and partition may hold placeholders."""

    source: Text | None = None
    path: Annotated[str, AfterValidator(refuse_password)] | None = None


class CompareSpec(CompareOptions):
    a: SideSpec
    b: SideSpec
    keep: Annotated[int, Field(ge=2, strict=True)] = 30
    allow_empty: bool = False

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
        if not self.uses_previous and "keep" in self.model_fields_set:
            raise ValueError('keep applies only with a = "previous". Leave it out.')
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
