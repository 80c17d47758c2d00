"""The model that learns objects from their outlines."""
