"""Replaces a side's packages with the files inside them, for as long as a comparison needs those."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace

from tieout.comparison.explain.column_checks import listed
from tieout.comparison.options import CompareOptions
from tieout.connectors.locations import open_file
from tieout.engine.read.packages.layers import Content, Unpacker
from tieout.engine.read.packages.pgp.keyring import Keyring
from tieout.engine.read.packages.scratch import Scratch
from tieout.engine.task import Side
from tieout.errors import BadInput
from tieout.formats.registry import (
    FORMATS,
    SIGNATURE_BYTES,
    format_of_name,
    is_package,
    package_in,
    refuse_misnamed_package,
)
from tieout.formats.streams import read_up_to

_FOR_ONE_SIDE = "Leave it out, or set it for just the other side."


@contextmanager
def unpacked(
    sides: Sequence[Side], options: CompareOptions, out: str | None, seconds_left: Callable[[], float] | None = None
) -> Iterator[Sequence[Side]]:
    """The sides with plain files in place of their packages. The copies are removed at the end of the block.

    All is unpacked before any row is read, since a signature or checksum is known to hold only at a file's end.
    """
    with ExitStack() as cleanup:
        scratch = Scratch(cleanup, shared_folder=out if options.engine == "spark" else None)
        sides = [_unpacked(side, scratch, seconds_left) for side in sides]
        try:
            yield sides
        except BadInput as error:
            _name_hidden_package(error, sides)
            raise


def _name_hidden_package(error: BadInput, sides: Sequence[Side]) -> None:
    """Raises a clearer error if the binary file that could not be read is a package under another name.

    Text is looked at as it is opened. Parquet is read from its end, and a look at its start would cost a request.
    """
    for side in sides:
        for file in side.files:
            format = side.read.format or format_of_name(file.location)
            if format and FORMATS[format].is_binary and str(error).startswith(f"{file.location}: "):
                with open_file(file) as stored:
                    head = read_up_to(stored, SIGNATURE_BYTES)
                if (format, package_in(head)) != ("xlsx", "zip"):
                    refuse_misnamed_package(head, file.location)


def _unpacked(side: Side, scratch: Scratch, seconds_left: Callable[[], float] | None) -> Side:
    read, has_packages = side.read, not side.snapshot and any(is_package(file.location) for file in side.files)
    if not (has_packages or (side.files and (read.member or read.pgp_secret))):
        return side
    contents: list[Content] = []
    with closing(Keyring(read.pgp_secret, side.is_released)) as keyring:
        unpacker = Unpacker(read, keyring, scratch, seconds_left)
        for file in side.files:
            plain = Content(file, side.partitions.get(file.location, {}))
            found = unpacker.contents_of(plain) if has_packages and is_package(file.location) else [plain]
            _require_signatures(found, keyring)
            contents += found
    _refuse_namesakes(contents)
    return replace(
        side,
        files=tuple(it.file for it in contents),
        before_unpacking=side.delivered,
        partitions={it.file.location: it.partition for it in contents if it.partition},
        warnings=(*side.warnings, *unpacker.warnings, *_idle_options(side, contents)),
    )


def _require_signatures(contents: Sequence[Content], keyring: Keyring) -> None:
    """Raises BadInput for a file that came outside any PGP message, if the side's messages must be signed."""
    bare = next((it.file for it in contents if "pgp" not in it.layers), None)
    if bare and keyring.wants_signature(bare.location):
        raise BadInput(
            f"{bare.location}: it is not encrypted and signed, and secret {keyring.name} has a `signer_key`. Have it "
            "sent so, leave it out of the side's path or `member`, or set `pgp_secret` for just the other side."
        )


def _refuse_namesakes(contents: Sequence[Content]) -> None:
    seen = set()
    for location in (it.file.location for it in contents):
        if location in seen:
            raise BadInput(
                f"{location}: two files have this name once they are unpacked, so one may be a copy or an older "
                "version of the other. Have one of them removed or renamed."
            )
        seen.add(location)


def _idle_options(side: Side, contents: Sequence[Content]) -> Iterator[str]:
    """Warnings of options that have done nothing. They are no error, since one flag sets both sides'."""
    if side.read.member and not any("zip" in it.layers for it in contents):
        yield f"{side.name}: `member` does nothing, since no file is a ZIP archive. {_FOR_ONE_SIDE}"
    bare = [it.file.location for it in contents if "pgp" not in it.layers]
    if side.read.pgp_secret and len(bare) == len(contents):
        yield f"{side.name}: `pgp_secret` does nothing, since no file is a .pgp, .gpg or .asc. {_FOR_ONE_SIDE}"
    elif side.read.pgp_secret and bare:
        yield f"{side.name}: some files came unencrypted, unlike the others: {listed(bare)}."
