"""The dialog that selects the world of a new run."""
