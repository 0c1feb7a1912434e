"""A comparison's expected failure, kept in its folder for a later step to raise."""

from typing import Self

from pydantic import BaseModel

from tieout import errors
from tieout.connectors.locations import join, store_for

NAMED_ERRORS = (errors.BadInput, errors.TooLarge, errors.SourceMisconfigured, errors.SourceUnreachable)
_FILE = "_failure.json"


class KeptFailure(BaseModel):
    error: str
    cause: str

    @classmethod
    def of(cls, error: errors.TieoutError) -> Self:
        return cls(error=type(error).__name__, cause=str(error))

    @classmethod
    def load(cls, folder: str) -> Self | None:
        stored = store_for(folder).read(join(folder, _FILE))
        return cls.model_validate_json(stored[0]) if stored else None

    @staticmethod
    def forget(folder: str) -> None:
        store_for(folder).delete([join(folder, _FILE)])

    @property
    def kind(self) -> type[errors.TieoutError]:
        return {named.__name__: named for named in NAMED_ERRORS}[self.error]

    def save(self, folder: str) -> None:
        store_for(folder).write(join(folder, _FILE), self.model_dump_json().encode())
