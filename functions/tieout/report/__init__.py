"""Renders report.html from a comparison's summary and sample rows."""
