"""Classically damped structures with the poles of a given one."""
