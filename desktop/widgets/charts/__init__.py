"""Plots of metrics and study reports."""
