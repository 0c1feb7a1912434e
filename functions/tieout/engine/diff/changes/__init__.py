"""Gathers what changed in each field. Every batch gives a digest of bounded size, and digests add up."""
