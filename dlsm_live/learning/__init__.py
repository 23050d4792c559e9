"""From labelled sound to a model."""
