"""Exports and reports of program results."""
