"""Apache Iceberg: from a table's metadata to the files of one snapshot. Loads neither pyarrow nor pyiceberg."""
