"""The classical shortcut, and how far one model is from another."""
