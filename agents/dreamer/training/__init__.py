"""Exploration, replay and the training round."""
