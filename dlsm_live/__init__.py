"""Hear a bass guitar or a flute, live, with ten spiking liquid state machines."""
