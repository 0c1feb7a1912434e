"""SQLite files, read with the standard library."""
