"""The daemon: its loop, its settings and its life under systemd."""
