"""Parsers for the text of cells: numbers, dates, times and measures."""
