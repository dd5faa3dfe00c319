"""Basic widgets and widget factories."""
