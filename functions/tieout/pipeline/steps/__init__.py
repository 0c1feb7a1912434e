"""The work of a run: a module for each task of the state machine. A local run calls the same functions."""
