"""The encoder for DNA, proteins and other small alphabets."""

ENCODER = "encoder:ResidueEncoder"
KINDS = {"residues": ("matcher:ResidueMatcher", "module:ResidueModule")}
