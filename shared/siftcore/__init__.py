"""What the host and the node both run: features, inference, the model file and messages."""
