"""The page, and what it asks for."""
