"""From pairs of sequences to a transducer: alignment, its net, and compiling."""
