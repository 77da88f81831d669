"""The encoder for words and other large alphabets."""

ENCODER = "encoder:PhraseEncoder"
KINDS = {"phrases": ("matcher:PhraseMatcher", "module:FixedModule")}
