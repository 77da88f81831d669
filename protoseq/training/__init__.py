"""Batches, the skorch net and its callbacks: what both models train with."""
