"""Reading and writing files: a subpackage for each format, their registry, and what they share."""
