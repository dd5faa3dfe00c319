"""Corrections that a user teaches, and answering with them."""
