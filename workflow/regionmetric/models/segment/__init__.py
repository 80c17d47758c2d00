"""Models that segment pictures."""
