"""The space of programs for a question: enumeration and grammar."""
