"""Material damping: stiffness whose modulus is complex, and may change with frequency."""
