"""The panels that show a maze run."""
