"""The `cells` action set: its environment, what is observed of each cell, and rules over those observations."""
