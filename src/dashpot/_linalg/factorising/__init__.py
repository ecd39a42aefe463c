"""One interface for factorising sparse matrices, with the choice of solver behind it."""
