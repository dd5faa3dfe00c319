"""The agents on the `cells` action set, whose networks are shared by all cells."""
