"""The stationary response to random loads."""
