"""Labels and weights, paired with their cases."""
