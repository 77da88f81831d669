"""The encoder for words and other large alphabets."""
