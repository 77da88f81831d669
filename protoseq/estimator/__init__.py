"""What every estimator shares: the fit flow, parameter checks and versioned state."""
