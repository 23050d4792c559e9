"""Getting samples from microphones, files and pipes."""
