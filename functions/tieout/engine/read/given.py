"""Turns a side as the command or the library is given it into a pinned one, fetching it first if need be."""

import os
import shutil
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import Any

from tieout.connectors.abilities import ReadsFiles
from tieout.connectors.base import Address
from tieout.connectors.files.local.leftovers import temporary_folder
from tieout.connectors.guards import holds_password
from tieout.connectors.locations import access_to, join, store_for
from tieout.connectors.registry import AnyConnector, address_in, connector_class, is_database
from tieout.connectors.secrets import load_secret
from tieout.engine.read.fetching import Origin, SecondsLeft, at_once, fetch
from tieout.engine.read.pinning import pin
from tieout.engine.read.pipes import pipe_at, require_format, save_pipe
from tieout.engine.read.wanted import Wanted
from tieout.engine.task import Side
from tieout.errors import BadInput
from tieout.formats.options.promises import slots_in
from tieout.settings import Settings

Fetch = Callable[[str, SecondsLeft], Side]
"""Fetches a side into a folder."""


class _InlineSource(Settings):
    source: AnyConnector


@contextmanager
def pinned_sides(given: Sequence[Side | Mapping[str, Any]], shared_folder: str | None = None) -> Iterator[list[Side]]:
    """The two sides, pinned. What is fetched lasts until the end of the block, in a temporary folder.

    For Spark, whose executors must reach the copies, that folder is made inside `shared_folder`.
    """
    pipes = [pipe_at(it["path"]) for it in given if isinstance(it, Mapping) and "path" in it and "source" not in it]
    if len(pipes) == 2 and pipes[0] and pipes[0] == pipes[1]:
        raise BadInput("Both sides are the same pipe, which can be read only once. Give one of them as a file.")
    plans = {name: it if isinstance(it, Side) else _plan(it, name) for name, it in zip("AB", given, strict=True)}
    sides = {name: plan for name, plan in plans.items() if isinstance(plan, Side)}
    fetches = {name: plan for name, plan in plans.items() if not isinstance(plan, Side)}
    if not fetches:
        yield list(sides.values())
        return
    with _folder_for_copies(shared_folder) as folder:
        jobs = [partial(plan, join(folder, name)) for name, plan in fetches.items()]
        sides |= zip(fetches, at_once(jobs), strict=True)
        yield [sides[name] for name in plans]


def _plan(given: Mapping[str, Any], name: str) -> Side | Fetch:
    """The pinned side if it can be read where it lies, or else the function that fetches it."""
    keys, path = {key: value for key, value in given.items() if key != "source"}, given.get("path")
    if path == "":
        raise BadInput("An input's path is empty. Give a file, a folder or a glob.")
    address = None if given.get("source") or path is None else _address(path, keys)
    shown = address.path if address else path
    if shown and holds_password(shown) and not os.path.exists(shown):
        raise BadInput(f"{name}: this seems to hold a password, and is no URL that can be read. {_URLS}")
    if source := given.get("source"):
        source = _InlineSource.parse({"source": dict(source) if isinstance(source, Mapping) else source}, name).source
        address = Address(source, load_secret(source.secret), getattr(source, "host", None) or source.type, path)
    if address:
        return partial(fetch, _origin(address, keys))
    if path is None:
        raise BadInput(f'{name}: a table or query needs its database. Give its URL as "path", or a "source".')
    if any(keys.get(key) is not None for key in ("table", "query", "partition")):
        raise BadInput(f"{path}: this is not a database, so it takes no table or query. {_URLS}")
    wanted = _wanted(keys, path)
    if pipe_at(path):
        if wanted.table_version is not None:
            raise BadInput(f"{path}: a pipe has no `table_version`. Leave it out, or set it for just the other side.")
        require_format(path, wanted.read)
        return partial(save_pipe, path, wanted.read)
    return pin(path, wanted.read, table_version=wanted.table_version)


_URLS = (
    "A side may be s3://bucket/key, postgresql://…, mysql://…, ftp://…, ftps://…, sftp://…, or a SQLite file whose "
    "name ends in .db, .sqlite or .sqlite3."
)


def _address(path: str, keys: Mapping[str, Any]) -> Address | None:
    """The server or database that a path names. None for files that are local or on S3."""
    if address := address_in(path):
        return address
    if not is_database(path):
        return None
    # With no table, it may only have a database's extension: a file that is given a `format`, or one of Hive's folders.
    has_rows = keys.get("table") or keys.get("query")
    if not has_rows and (keys.get("format") or any(access_to(path).starting_with(join(path, "")))):
        return None
    return Address(connector_class("sqlite").parse({"type": "sqlite", "path": path}, path), {}, path)


def _origin(address: Address, keys: Mapping[str, Any]) -> Origin:
    if address.path is None and not (keys.get("table") or keys.get("query")):
        keys_to_add = "`path`" if isinstance(address.source, ReadsFiles) else "`table` (--table) or `query` (--query)"
        raise BadInput(f"{address.label}: say what to read from it, with {keys_to_add}.")
    wanted = _wanted({**keys, "path": address.path}, address.label)
    if wanted.control and (other := address_in(wanted.control.path)):
        if other.source != address.source:
            raise BadInput(f"{address.label}: the control file must be on the same server as the side's files.")
        wanted = wanted.model_copy(update={"control": wanted.control.model_copy(update={"path": other.path})})
    try:
        wanted.check_fits(address.source, "this source")
    except ValueError as error:
        raise BadInput(f"{address.label}: {error}") from None
    return Origin(wanted, address.source, address.secret, address.label)


def _wanted(keys: Mapping[str, Any], name: str) -> Wanted:
    wanted = Wanted.parse(keys, name)
    for option, template in wanted.templates.items():
        if dates := [slot.text for slot in slots_in(template) if slot.kind == "date"]:
            raise BadInput(
                f"{name}: `{option}` has {dates[0]}, but only a pipeline's run has a date. "
                "Write the date itself in its place, or * for any."
            )
    return wanted


def _folder_for_copies(shared_folder: str | None) -> AbstractContextManager[str]:
    return (
        _removed_afterwards(join(shared_folder, f"_fetched-{uuid.uuid4().hex[:8]}"))
        if shared_folder
        else temporary_folder()
    )


@contextmanager
def _removed_afterwards(folder: str) -> Iterator[str]:
    store = store_for(folder)
    try:
        yield folder
    finally:
        if "://" in folder:
            store.delete([file.location for file in store.list(join(folder, ""))])
        else:
            shutil.rmtree(folder, ignore_errors=True)
