"""Devices in a model: their labels, their braces, and the analyses that take them."""
