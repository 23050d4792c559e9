"""Training sound: phrases, mixtures, rooms, effects and synthesis."""
