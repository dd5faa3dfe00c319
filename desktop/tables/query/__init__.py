"""The page for asking questions and stepping through programs."""
