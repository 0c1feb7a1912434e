"""Writing safely to any store: copies, claims on a folder, and cleaning up."""
