"""The messages, and their way over ZeroMQ."""
