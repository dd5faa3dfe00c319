"""Prior knowledge about ARC grids: what an agent observes of each cell, and the canvases that it can start from."""
