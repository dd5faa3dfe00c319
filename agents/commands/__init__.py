"""The subcommands of `lookahead`. Each module registers its own, and its handlers call the Python API and print."""
