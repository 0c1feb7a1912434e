"""Connectors for systems that hold files."""
