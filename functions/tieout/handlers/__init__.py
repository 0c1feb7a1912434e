"""The Lambda functions. Each validates its event and calls into `tieout.pipeline`."""
