"""What a comparison means: its options, its rules for single rows, and its summary. Both engines follow these."""
