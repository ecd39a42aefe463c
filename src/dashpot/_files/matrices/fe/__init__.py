"""The text files in which Abaqus, Ansys and CalculiX export matrices."""
