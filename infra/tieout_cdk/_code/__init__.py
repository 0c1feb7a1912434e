"""Packages the code that the Lambda functions and the Glue job run."""
