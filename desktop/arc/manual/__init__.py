"""The page for solving a task by hand."""
