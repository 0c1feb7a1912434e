"""Runs a comparison. Rows flow through read/, match/, diff/ and write/, and job.py is the way in."""
