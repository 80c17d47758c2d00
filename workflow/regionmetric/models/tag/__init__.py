"""Models that tag images from image-level labels."""
