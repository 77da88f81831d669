"""The encoder that compares clauses under a pretrained sentence model."""

ENCODER = "encoder:SentenceEncoder"
KINDS = {"sentences": ("matcher:SentenceMatcher", "module:FixedModule")}
