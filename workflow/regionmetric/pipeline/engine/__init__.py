"""Units of work and their keys, batches, the runner, publishing and locks. It knows of no image or job."""
