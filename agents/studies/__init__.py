"""The papers' experiments: job lists, the worker pool that runs them, and their analysis."""
