"""Dialogs for run settings, mazes and frames."""
