"""Draws ARC grids."""
