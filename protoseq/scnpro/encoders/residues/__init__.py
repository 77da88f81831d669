"""The encoder for DNA, proteins and other small alphabets."""
