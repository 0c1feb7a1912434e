"""reladiff on tables a and b, with tieout's names for its counts: python -m benchmarks.reladiff_script URL ALGORITHM"""

import json
import os
import sys

from reladiff import connect_to_table, diff_tables


def main(url: str, algorithm: str) -> None:
    threads = os.cpu_count() or 1
    a, b = (connect_to_table(url, name, "id", thread_count=threads) for name in "ab")
    columns = tuple(name for name in a.database.query_table_schema(a.table_path) if name != "id")
    settings = {"algorithm": algorithm, "max_threadpool_size": threads, "validate_unique_key": False}
    found = diff_tables(a, b, extra_columns=columns, **settings).get_stats_dict()
    names = {"in_a_only": "exclusive_A", "same": "unchanged", "different": "updated", "in_b_only": "exclusive_B"}
    print(json.dumps({ours: found[theirs] for ours, theirs in names.items()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
