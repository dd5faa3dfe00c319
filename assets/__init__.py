"""Icons, the style sheet and sample mazes."""
