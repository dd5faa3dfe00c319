"""Loads tables, data sets and models in the background."""
