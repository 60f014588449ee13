"""What the learning methods share: devices, the training loop, clustering and model files."""
