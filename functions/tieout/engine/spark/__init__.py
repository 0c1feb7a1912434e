"""The comparison on Spark, for sides that are too large for one process."""
