"""Simple automata that are read off the data, before any net is trained."""
