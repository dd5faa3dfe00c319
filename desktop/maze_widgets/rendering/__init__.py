"""Draws mazes with pygame."""
