"""The page for training MAPO."""
