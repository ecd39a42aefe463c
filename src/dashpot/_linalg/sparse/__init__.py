"""The lowest modes of a sparse model, from a basis that grows."""
