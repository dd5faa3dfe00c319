"""The open table, its program and the trace of that program."""
