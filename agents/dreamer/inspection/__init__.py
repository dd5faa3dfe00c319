"""Snapshots and probes of a trained agent. None of it changes training."""
