"""Reading pictures of every format."""
