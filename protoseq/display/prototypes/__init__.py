"""Views of prototypes, and files of motifs."""
