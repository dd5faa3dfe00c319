"""The learners. No Qt or pygame."""
