"""The lowest damped modes of a large model, and their coupling."""
