"""The TOML model file."""

FORMAT = 2
