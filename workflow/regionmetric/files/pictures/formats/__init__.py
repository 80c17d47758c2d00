"""One reader for each family of image formats. Each lists the images in a file as `Series`."""
