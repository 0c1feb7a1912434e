"""How the commands behave at a terminal: help, progress, printed summaries, hidden passwords and Ctrl-C."""
