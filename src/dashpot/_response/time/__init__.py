"""Histories, their peaks and their energy balance."""
