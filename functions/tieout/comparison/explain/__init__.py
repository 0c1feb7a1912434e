"""Turns what a comparison found into warnings, hints and errors that say which option to change."""
