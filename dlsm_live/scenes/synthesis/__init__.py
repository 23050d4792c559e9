"""Invented sounds with random physical parameters. Each function gives one scene's samples."""
