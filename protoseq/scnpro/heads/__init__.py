"""From distances to logits: each head as a plain value, and as the module that trains it."""
