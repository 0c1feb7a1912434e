"""What one file may hold. docs/formats.md states the same figures."""

MAX_ROW_BYTES = 64_000_000
MAX_COLUMNS = 20_000
MAX_DEPTH = 200
MAX_WORKBOOK_BYTES = 1_000_000_000
"""The size of its XML, once unpacked."""
MAX_SHEET_CELLS = 25_000_000
"""Counted over the rectangle around the filled cells, all of which is held in memory."""
MAX_TITLE_ROWS = 100
MAX_HEAD_BYTES = 4_000_000
"""The header of a CSV file ends within this many bytes of its start."""
