"""What a run passes from step to step, and what a pipeline stores in its home between runs."""
