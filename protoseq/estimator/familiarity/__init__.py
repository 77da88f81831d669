"""Tell cases that are unlike the training data, from their own traits and not from a model."""
