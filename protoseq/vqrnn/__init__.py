"""VQ-RNN: a recurrent net whose quantised state makes it a finite automaton."""
