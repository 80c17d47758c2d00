"""Tagging images from image-level labels."""
