"""Subgoal editing and manual play."""
