"""ZIP archives and PGP messages, which are unpacked before their files are read."""
