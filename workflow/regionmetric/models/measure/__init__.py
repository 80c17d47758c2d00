"""Measuring cells, and classifying them from a few clicks."""
