"""The options of a comparison. Pipelines load this without the compare libraries."""

import re
from collections.abc import Iterable
from datetime import timedelta
from decimal import Decimal
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from tieout.comparison.paths import FieldPath
from tieout.comparison.summary import OUTPUTS
from tieout.comparison.tolerance import Tolerance, duration_text
from tieout.errors import did_you_mean
from tieout.settings import Settings, Size

OutputFormat = Literal["csv", "tsv", "jsonl", "json", "parquet"]
Compression = Literal["gzip", "zstd"]

SUFFIXES: dict[Compression | None, str] = {None: "", "gzip": ".gz", "zstd": ".zst"}
MAX_SAMPLES = 1000
_LEAST_MEMORY = 1_000_000
_SHARE = re.compile(r"([0-9]{1,9}(?:\.[0-9]{1,12})?|\.[0-9]{1,12}) ?%")
_COUNT = re.compile(r"[0-9]{1,18}")


def _not_blank(name: str) -> str:
    if not name.strip():
        raise ValueError("a field's name cannot be blank.")
    return name


def _as_list(names: object) -> object:
    if not isinstance(names, str | list | tuple | set | frozenset):
        raise ValueError('write a field\'s name or a list of names, like ["updated_at", "etag"].')
    return (names,) if isinstance(names, str) else names


def _tolerance_text(value: object) -> str:
    if isinstance(value, timedelta):
        value = duration_text(value)
    text = str(value).strip() if isinstance(value, str | int | float | Decimal) else repr(value)
    Tolerance.parse(text)
    return text


def _parse_limit(value: object) -> int | str:
    """Read a limit as a count of rows, or as a percentage like "2%". Raises ValueError for anything else."""
    text = str(value).strip()
    if _COUNT.fullmatch(text):
        return int(text)
    if share := _SHARE.fullmatch(text):
        return f"{share[1]}%"
    raise ValueError(f'{value!r} is not a limit. Write a number of rows like 5000, or a share like "2%".')


FieldName = Annotated[str, AfterValidator(_not_blank)]
FieldNames = Annotated[tuple[FieldName, ...], BeforeValidator(_as_list)]


class KeyPair(Settings):
    """One field of the key, by its name in A and its name in B."""

    a: FieldName
    b: FieldName


class CompareOptions(Settings):
    key: tuple[KeyPair, ...]
    resolve: Literal["a", "b", "mix", "both"] = "b"
    prefer: Literal["a", "b"] = "b"
    mix_except: FieldNames = ()
    fuzzy: bool = False
    dot_notation: bool = True
    skip: FieldNames = ()
    only: FieldNames = ()
    matches: Literal["first", "all"] = "first"
    concurrency: Annotated[int, Field(ge=1, strict=True)] = 10
    on_error: Literal["stop", "continue", "port"] = "stop"
    tolerance: dict[FieldName, Annotated[str, BeforeValidator(_tolerance_text)]] = {}
    trim: bool = False
    ignore_case: bool = False
    items: bool = False
    on_duplicate: Literal["warn", "fail"] = "warn"
    fail_over: dict[str, Annotated[int | str, BeforeValidator(_parse_limit)]] = {}
    on_schema_change: Literal["warn", "fail"] = "warn"
    on_unchanged: Literal["allow", "fail"] = "allow"
    output_format: OutputFormat | None = None
    write: tuple[str, ...] = OUTPUTS
    compression: Compression | None = None
    escape_formulas: bool = False
    samples: Annotated[int, Field(ge=0, le=MAX_SAMPLES, strict=True)] = 20
    memory: Size | None = None
    engine: Literal["arrow", "spark", "auto"] = "arrow"

    @property
    def key_names(self) -> list[str]:
        """The key's field names in A and in B, each once."""
        return list(dict.fromkeys(name for pair in self.key for name in (pair.a, pair.b)))

    def paths(self, *names: str) -> list[FieldPath]:
        """The names as paths, each once, read as `dot_notation` says."""
        return [FieldPath.parse(name, self.dot_notation) for name in dict.fromkeys(names)]

    def extensions(self, output_format: OutputFormat) -> dict[str, str]:
        """The outputs that are written, each with the extension of its files, like "csv.gz"."""
        formats = dict.fromkeys(self.write, output_format) | ({"error": "jsonl"} if self.on_error == "port" else {})
        return {output: name + SUFFIXES[self.compression] for output, name in formats.items()}

    @field_validator("key", mode="before")
    @classmethod
    def _read_key(cls, key: Any) -> Any:
        fields = key if isinstance(key, list | tuple) else [key]
        if not fields or not all(isinstance(field, str | dict | KeyPair) for field in fields):
            raise ValueError('name the fields to match rows on, like "id" or ["sku", {a = "dept", b = "department"}].')
        return [{"a": _not_blank(field), "b": field} if isinstance(field, str) else field for field in fields]

    @field_validator("tolerance", mode="before")
    @classmethod
    def _read_tolerance(cls, tolerance: Any) -> Any:
        if not isinstance(tolerance, dict):
            raise ValueError('give each field its own tolerance, like {lat = 1e-5, price = "0.1%"}.')
        return _with_dotted_names(tolerance)

    @field_validator("fail_over", mode="before")
    @classmethod
    def _read_limits(cls, limits: Any) -> Any:
        if not isinstance(limits, dict):
            raise ValueError('give each output its own limit, like {in_a_only = "2%", different = 5000}.')
        _require_outputs(limits, (*OUTPUTS, "error"))
        return limits

    @field_validator("write", mode="before")
    @classmethod
    def _read_outputs(cls, given: Any) -> Any:
        names = [given] if isinstance(given, str) else given
        if not isinstance(names, list | tuple | set | frozenset):
            raise ValueError('list the outputs to write, like ["in_a_only", "different", "in_b_only"].')
        if "error" in names:
            raise ValueError('leave "error" out. It is written whenever on_error = "port".')
        _require_outputs(names, OUTPUTS)
        return [name for name in OUTPUTS if name in names]

    @field_validator("memory")
    @classmethod
    def _check_memory(cls, memory: int | None) -> int | None:
        if memory is not None and memory < _LEAST_MEMORY:
            raise ValueError(f'{memory} bytes is too little. Write the size with its unit, like "512MB" or "2GB".')
        return memory

    @model_validator(mode="after")
    def _refuse_options_that_cannot_act(self) -> Self:
        if self.resolve != "mix" and (self.mix_except or self.prefer != "b"):
            option = "mix_except" if self.mix_except else "prefer"
            raise ValueError(f'{option} applies only with resolve = "mix". Set that, or leave {option} out.')
        for name in self.tolerance:
            if name in self.key_names:
                raise ValueError(f'"{name}" is a key, and a tolerance applies to values only. Leave it out.')
        if self.only and set(self.only) <= {*self.key_names, *self.skip}:
            raise ValueError("only names nothing but keys and skipped fields, so no value would be checked.")
        if self.escape_formulas and self.output_format not in (None, "csv", "tsv"):
            raise ValueError(f"escape_formulas applies to CSV and TSV outputs, not {self.output_format}.")
        if self.escape_formulas and not self.write:
            raise ValueError("escape_formulas applies to outputs, and `write` lists none. Leave it out.")
        if self.compression and not self.extensions("jsonl"):
            raise ValueError("compression applies to outputs, and `write` lists none. Leave it out.")
        if self.compression and self.output_format == "parquet":
            raise ValueError(
                "compression applies to text outputs, and these are Parquet, which is compressed already. "
                'Leave it out, or set output_format = "csv" or "jsonl".'
            )
        if self.items and self.output_format in ("csv", "tsv"):
            raise ValueError(f'items do not fit in {self.output_format} outputs. Use "jsonl" or "json".')
        return self


def _require_outputs(names: Iterable[object], known: tuple[str, ...]) -> None:
    for name in names:
        if name not in known:
            hint = did_you_mean(str(name), known) or f" The outputs are: {', '.join(known)}."
            raise ValueError(f'there is no output "{name}".{hint}')


def _with_dotted_names(table: dict[Any, Any]) -> dict[Any, Any]:
    """Flatten nested tables into dotted names, since TOML reads `box.width = 0.1` as a table inside a table."""
    flat: dict[Any, Any] = {}
    for name, value in table.items():
        if isinstance(value, dict) and value:
            flat |= {f"{name}.{inner}": amount for inner, amount in _with_dotted_names(value).items()}
        else:
            flat[name] = value
    return flat
