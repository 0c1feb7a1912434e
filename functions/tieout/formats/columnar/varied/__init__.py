"""Holds the rows of parts that differ in their columns, types or format, as one side."""
