"""The pretrained text encoder, and the input features of the network."""
