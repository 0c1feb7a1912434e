"""Decrypting PGP messages and checking their signatures, which Sequoia does in a process of its own."""
