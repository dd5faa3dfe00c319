"""The page for choosing a task."""
