"""The lookahead tree and its inspector."""
