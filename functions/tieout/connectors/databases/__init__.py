"""SQL databases. Only the modules that read whole tables may import pyarrow, since a check runs without it."""
