"""Control totals: holds a side to what its first lines, its trailers and its control file promise."""
