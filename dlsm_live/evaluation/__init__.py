"""Scoring and explaining a model."""
