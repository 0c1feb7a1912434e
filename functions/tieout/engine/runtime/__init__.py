"""What every phase runs on: the memory budget, spill files, threads and the clock."""
