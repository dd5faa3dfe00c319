"""From images to grids of cell classes, and where the agent is in them."""
