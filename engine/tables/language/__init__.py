"""The table language: syntax, functions, interpreter and completion."""
