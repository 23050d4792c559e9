"""Showing a stream: the live view on a terminal, and lines everywhere else."""
