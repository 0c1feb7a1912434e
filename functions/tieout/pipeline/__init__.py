"""A pipeline: its file (spec), what its runs store (state), what they do (steps), and where they run (hosts)."""
