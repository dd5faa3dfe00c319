"""The generator, the reward predictor and the Q-network."""
