"""The block-diagonal first-order model behind histories and mean squares."""
