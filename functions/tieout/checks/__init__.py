"""Waiting for data: look at a source once, judge what it shows, and decide whether to go on."""
