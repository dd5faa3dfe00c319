"""Mazes: their rules, layouts, text form and Gymnasium environment."""
