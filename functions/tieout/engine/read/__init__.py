"""The first phase: pin each side's files, open them, and read their rows and keys."""
