"""One connector for each outside system. `abilities` says what one can do, and `registry` finds it."""
