"""Read and write files: models, matrices, records and results, and the bundled examples."""
