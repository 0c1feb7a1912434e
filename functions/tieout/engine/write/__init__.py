"""The last phase: lay out the four outputs, and write them to their folder or collect them as rows."""
