"""Finds the keys that would work, for `tieout init` and for a comparison that was given none."""
