"""From the words of a question to the cells and constants that they name."""
