"""Rows and columns held in Arrow arrays, in the ways that all formats share."""
