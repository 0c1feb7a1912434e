"""Gives each changed pair a random rank. The pairs of the lowest ranks are an even sample, however they are batched."""

import numpy as np

from tieout.formats.columnar.hashes import Hashes, mixed
from tieout.formats.columnar.vectors import Indices


class Places:
    """Where one batch's changed pairs stand among all the pairs."""

    def __init__(self, bucket: int, positions: Indices) -> None:
        """`positions` are distinct within a bucket, and follow the order of Different."""
        self.bucket, self.positions = bucket, positions
        self.ranks = mixed(positions.view(np.uint64) + mixed(np.array([bucket + 1], np.uint64)))

    def of(self, pair: int) -> tuple[int, int]:
        return self.bucket, int(self.positions[pair])


def lowest(ranks: Hashes, count: int) -> Indices:
    """The rows of the lowest ranks, starting with the lowest. Ranks are spread evenly, so few need sorting."""
    likely = 2 * count + 20
    rows = np.flatnonzero(ranks < np.uint64(2**64 * likely // len(ranks))) if len(ranks) > likely else None
    if rows is None or len(rows) < count:
        return np.argsort(ranks)[:count]
    return rows[np.argsort(ranks[rows])[:count]]
