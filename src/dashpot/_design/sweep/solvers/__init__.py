"""The poles at one value of a sweep: from the model by itself, or from a shared basis."""
