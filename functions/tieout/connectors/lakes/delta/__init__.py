"""Pins a snapshot of a Delta Lake table from its log, as Delta's PROTOCOL.md describes it."""
