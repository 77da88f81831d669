"""Windows as points on a sphere: the paper's network, and every model of stored format 1."""
