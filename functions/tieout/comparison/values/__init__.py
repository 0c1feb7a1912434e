"""The values that rows hold: their kinds, and how they are read from text and written as text."""
