"""nime-plus, the default method."""
