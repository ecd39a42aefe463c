"""What a layout of dampers can be chosen to improve, one aim to a file."""
