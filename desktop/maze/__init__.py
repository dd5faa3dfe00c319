"""The Maze workspace."""
