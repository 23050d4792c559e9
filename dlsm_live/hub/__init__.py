"""A subscriber that keeps account of what is playing, and passes it on. Loads no audio code."""
