"""Connectors for tasks that copy a stream, and report how far they have got."""
