"""The pages that show and run the ARC studies."""
