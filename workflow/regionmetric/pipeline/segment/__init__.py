"""Segmenting photos from seeds."""
