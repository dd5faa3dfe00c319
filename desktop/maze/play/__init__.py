"""Manual play in Sokoban and in Gymnasium environments."""
