"""Models that call histology images from their cells."""
