"""Sound in, messages out."""
