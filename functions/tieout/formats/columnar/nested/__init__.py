"""Opens objects, maps, lists and JSON text a whole column at a time."""
