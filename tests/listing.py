from regionmetric.files.pictures.listing import list_pictures
from regionmetric.settings.photos import PhotoSettings


def list_images(source, exclude=()):
    """The one file of each picture, by id."""
    return {name: path for name, (path,) in list_pictures(source, PhotoSettings(), exclude=exclude).items()}
