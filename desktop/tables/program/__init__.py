"""The program editor and the views of its steps."""
