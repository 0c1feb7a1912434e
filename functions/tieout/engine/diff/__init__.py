"""The third phase: find out which pairs differ, and in which fields."""
