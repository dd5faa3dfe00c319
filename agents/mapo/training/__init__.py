"""The MAPO objective, the memory buffer and the trainer."""
