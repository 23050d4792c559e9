"""A file for each recipe, with all its constants."""
