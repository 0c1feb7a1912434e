"""Finds the columns and types that outputs need, for rows that declare none."""
