"""Question sets, real and synthetic."""
