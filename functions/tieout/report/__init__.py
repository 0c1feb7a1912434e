"""Renders report.html: `view` turns a finished comparison into frozen data, and `markup` has the templates."""
