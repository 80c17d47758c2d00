"""Strokes, outlines, cells, legends and masks in files."""
