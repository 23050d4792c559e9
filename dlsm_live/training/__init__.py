"""From recordings to a model, and from a model to its score."""
