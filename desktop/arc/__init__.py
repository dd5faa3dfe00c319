"""The ARC workspace."""
