"""User-supplied agents (`--agent module:Class`), which train in the worlds of a maze run."""
