"""Controls for runs, steps, settings and progress."""
