"""Pictures: their windows, scale and intensities."""
