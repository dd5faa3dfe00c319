"""The Tables workspace: a table beside a program that can be stepped through."""
