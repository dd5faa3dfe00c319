"""The page for the gold program analysis."""
