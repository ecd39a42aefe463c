"""How the poles move as a damper grows."""
