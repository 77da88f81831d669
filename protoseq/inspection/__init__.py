"""What is done with a fitted model: seeing through wrappers, metrics, plots and the report."""
