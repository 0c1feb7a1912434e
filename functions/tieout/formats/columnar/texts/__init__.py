"""Spells whole arrays just as `to_text` and `dump_json` spell one value."""
