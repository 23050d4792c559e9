"""What a model is, its labels, its file and the bundled ones."""
