"""Two to four runs, or the user and an agent, on synchronized boards above one plot."""
