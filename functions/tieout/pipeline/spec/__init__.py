"""The pipeline file: reading it, validating its tables, and filling in its dates."""
