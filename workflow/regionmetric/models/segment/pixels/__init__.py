"""One model for many pictures that classifies every pixel, fitted on the strokes of a few."""
