"""Loading a trained model and answering questions with it."""
