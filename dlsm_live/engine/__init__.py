"""Samples in, decisions out: no clock, thread, socket or log."""
