"""Responses through Prony series that are fitted where the motion lives, and their errors."""
