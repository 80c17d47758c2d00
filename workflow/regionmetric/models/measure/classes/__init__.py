"""Giving objects a class, from a few clicks or by thresholds."""
