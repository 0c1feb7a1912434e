"""What changed in each field, over the whole of both sides."""
