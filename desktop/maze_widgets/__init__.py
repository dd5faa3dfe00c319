"""The views and controllers of a maze run that the Maze and Runs workspaces share."""
