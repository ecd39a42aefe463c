"""The binary files of MATLAB and NumPy."""
