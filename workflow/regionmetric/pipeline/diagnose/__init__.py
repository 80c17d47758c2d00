"""Call histology images from their cells."""
