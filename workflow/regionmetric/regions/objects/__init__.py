"""Separate, measure, score and learn objects."""
