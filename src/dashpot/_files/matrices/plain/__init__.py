"""Matrices in text that belongs to no one program."""
