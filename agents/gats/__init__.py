"""Generative adversarial tree search (GATS) over DQN, with subgoals."""
