"""Views of an automaton or a transducer, and of a path through one."""
