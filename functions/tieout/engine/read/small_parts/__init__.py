"""Keeps the cost of each part low, for a side of thousands."""
