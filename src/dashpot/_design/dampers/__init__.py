"""Size and place viscous dampers."""
