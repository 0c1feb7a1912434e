"""What both stores promise."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from tieout.connectors.locations import access_to, open_file, store_for
from tieout.errors import BadInput

DATA = random.Random(1).randbytes(20_000)


@pytest.fixture(params=["local", "s3"])
def root(request, tmp_path):
    return str(tmp_path) if request.param == "local" else f"s3://{request.getfixturevalue('bucket')}"


@pytest.fixture
def store(root):
    return store_for(root)


def names(files, root):
    return [file.location.removeprefix(f"{root}/") for file in files]


def test_a_listing_is_by_prefix_at_any_depth_in_name_order(store, root):
    ordered = ["in-1", "in.csv", "in/B", "in/a b+é%20#?.csv", "in/z/deep", "in0"]
    for name in [*reversed(ordered), "out"]:
        store.write(f"{root}/{name}", name.encode())
    assert names(store.list(f"{root}/in"), root) == ordered
    assert names(store.list(f"{root}/none/"), root) == []
    assert [store.read(f"{root}/{name}")[0].decode() for name in ordered] == ordered


def test_only_an_exact_name_is_a_file(store, root):
    store.write(f"{root}/folder/file", b"12345")
    assert store.stat(f"{root}/folder/file").size == 5
    assert store.stat(f"{root}/folder/file").modified.tzinfo
    assert store.stat(f"{root}/folder") is store.stat(f"{root}/folder/fi") is store.read(f"{root}/folder/fi") is None


@pytest.mark.parametrize("name", ["in[1]", "in*", "in[1]/prices"])
def test_a_file_whose_name_looks_like_a_pattern_lists_no_neighbours(store, root, name):
    """They may be unreadable, or outside the prefixes that a role may list."""
    for each in (name, "in1/prices"):
        store.write(f"{root}/{each}", b"data")
    selection, listing = access_to(root).select(f"{root}/{name}")
    assert selection.files == list(listing) == [f"{root}/{name}"]


@pytest.mark.parametrize("concurrency", [1, 4])
def test_a_reader_seeks(store, root, concurrency):
    store.write(f"{root}/f", DATA)
    with open_file(store.stat(f"{root}/f"), concurrency=concurrency) as reader:
        assert reader.readall() == DATA
        assert (reader.seek(-10, 2), reader.read(50), reader.read(1)) == (len(DATA) - 10, DATA[-10:], b"")
        assert (reader.seek(4000), reader.read(9000), reader.tell()) == (4000, DATA[4000:13_000], 13_000)


@pytest.mark.parametrize("change", ["replace", "delete"])
def test_a_reader_never_gives_another_version(store, root, change):
    store.write(f"{root}/f", DATA)
    file = store.stat(f"{root}/f")
    with open_file(file) as reader:
        assert reader.read(10) == DATA[:10]
        store.write(file.location, DATA[::-1]) if change == "replace" else store.delete([file.location])
        with pytest.raises(BadInput, match="replaced or deleted"):
            reader.readall()
    with pytest.raises(BadInput, match="replaced or deleted"), open_file(file) as reader:
        reader.readall()


@pytest.mark.parametrize("size", [0, 10, 4096, 8192, len(DATA)])
def test_an_upload_appears_only_when_committed(store, root, size):
    store.write(f"{root}/f", b"old")
    upload = store.create(f"{root}/f", concurrency=3)
    assert upload.write(DATA[: size // 3]) + upload.write(memoryview(DATA)[size // 3 : size]) == size
    assert store.read(f"{root}/f")[0] == b"old"
    upload.commit()
    upload.abort()
    assert store.read(f"{root}/f")[0] == DATA[:size]


def test_an_aborted_upload_leaves_nothing(store, root):
    upload = store.create(f"{root}/out/f")
    upload.write(DATA)
    upload.abort()
    assert list(store.list(f"{root}/")) == []


def test_a_swap_needs_the_current_etag(store, root):
    location = f"{root}/state/lock"
    assert not store.swap(location, b"0", '"stale"')
    assert store.swap(location, b"1", None)
    assert not store.swap(location, b"2", None)
    first = store.read(location)[1]
    assert store.swap(location, b"3", first)
    assert not store.swap(location, b"4", first)
    assert store.read(location)[0] == b"3"


def test_one_of_many_local_swaps_wins(tmp_path):
    location = str(tmp_path / "lock")
    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(lambda number: store_for(location).swap(location, b"%d" % number, None), range(8))) == 1


def test_a_copy_is_whole_and_a_repeated_delete_is_no_error(store, root):
    store.write(f"{root}/f", DATA)
    store.copy(store.stat(f"{root}/f"), f"{root}/kept/f")
    store.delete([f"{root}/f", f"{root}/f"])
    assert names(store.list(f"{root}/"), root) == ["kept/f"]
    assert store.read(f"{root}/kept/f")[0] == DATA
