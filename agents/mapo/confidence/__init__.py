"""Whether an answer is confident, and evaluation on a question set."""
