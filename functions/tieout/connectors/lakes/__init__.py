"""Tables that are made of files and a log or catalog, pinned to one snapshot."""
