"""Subgoals, and search in the learned model."""
