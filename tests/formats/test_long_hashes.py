"""The hash of whole records."""

from tieout.formats.columnar.hashes import long_text_hashes
from tieout.formats.columnar.vectors import text_array


def test_every_byte_counts_and_no_neighbour_does():
    sizes = (1, 31, 32, 33, 63, 64, 65, 130, 1024, 1025)
    texts = ["x" * place + "y" + "x" * (size - place - 1) for size in sizes for place in range(size)]
    hashes = long_text_hashes(text_array(texts)).tolist()
    assert len(set(hashes)) == len(texts)
    assert long_text_hashes(text_array(["z", *texts[::-1]])[1:]).tolist() == hashes[::-1]
