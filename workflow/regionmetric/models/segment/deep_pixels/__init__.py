"""The network that learns from strokes, and from what the pixel model is sure of in a whole collection."""
