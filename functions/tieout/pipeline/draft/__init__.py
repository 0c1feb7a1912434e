"""Drafts a pipeline file from one delivery, for `tieout init`."""
