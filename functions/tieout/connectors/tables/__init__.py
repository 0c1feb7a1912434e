"""Connectors for catalogs of partitioned tables."""
