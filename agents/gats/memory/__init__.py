"""Frames, and the transitions observed between them."""
