"""Past events, and the times when something was listening, in SQLite."""
