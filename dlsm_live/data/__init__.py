"""Labelled recordings, from folders and tables."""
