"""The networks of the three ARC agents."""
