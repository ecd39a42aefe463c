"""Nastran's matrix files: OUTPUT4 and DMIG."""
