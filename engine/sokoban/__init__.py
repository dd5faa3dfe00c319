"""Sokoban: its rules, level files, level generator and Gymnasium environment."""
