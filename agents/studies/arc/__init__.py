"""The ARC paper's two experiments: comparing the agents, and clustering the tasks by what they learned."""
