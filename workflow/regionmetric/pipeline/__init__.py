"""The four jobs, each composed from the layers below."""
