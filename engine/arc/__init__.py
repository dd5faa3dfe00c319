"""ARC tasks, ARCLE's operations on them, and search over those operations."""
