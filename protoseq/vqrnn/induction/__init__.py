"""Improve a table by a discrete search."""
