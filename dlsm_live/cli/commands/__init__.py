"""A small file for each command: it parses, calls one function and shows the result."""
