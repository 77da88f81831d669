"""Finite automata: the record, walking it over many sequences, and its views. numpy only."""
