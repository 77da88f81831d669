"""The encoder that compares clauses under a pretrained sentence model."""
