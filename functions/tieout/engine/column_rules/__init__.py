"""The rules of `tieout.comparison`, applied to whole columns for speed. They must give the same answers."""
