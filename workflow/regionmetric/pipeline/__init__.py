"""The three jobs, each composed from the layers below."""
