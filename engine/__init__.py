"""The environments, the table language and the run infrastructure. No torch, Qt or pygame."""
