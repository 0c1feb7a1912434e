"""The second phase: pair A's rows with B's by their keys, and bring each B row to its partner."""
