"""The parts of `classify`: going through files, and what can be made of each."""
