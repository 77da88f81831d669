"""What works on transition tables: compiling, scoring, merging and starting them."""
