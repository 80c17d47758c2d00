"""What both pages' APIs share. A photo is named by a key from the list, so no request holds a path."""

import io
import os
from collections.abc import Callable, Mapping
from pathlib import Path

from flask import Blueprint, Response, abort, request, send_file

from regionmetric.files.digests import digest_of
from regionmetric.files.marks.owners import place
from regionmetric.paint.display import Showing, photo_jpeg
from regionmetric.picture.picture import Picture


class PhotoKeys:
    """`keys` has each photo's key by its name, and `names` the reverse."""

    def __init__(self, photos: Mapping[str, tuple[Path, ...]], folder: Path) -> None:
        # An id changes when a namesake joins the folder; a photo's place does not, so open tabs keep working.
        self.keys = {name: digest_of(os.fsencode(place(files, folder))) for name, files in photos.items()}
        self.names = {key: name for name, key in self.keys.items()}

    def name_of(self, key: str) -> str:
        return self.names.get(key) or abort(404, "This photo is no longer in the folder. Reload the page.")

    def listed(self, progress: Mapping[str, str]) -> list[dict[str, str]]:
        """The entries of the page's list of photos."""
        return [{"key": key, "id": name, "progress": progress[name]} for name, key in self.keys.items()]

    def started(self, progress: Mapping[str, str]) -> dict[str, str]:
        """The progress of the photos that have marks, by key."""
        return {self.keys[name]: value for name, value in progress.items() if value != "new"}


def serve_photos(api: Blueprint, keys: PhotoKeys, open_picture: Callable[[str], Picture]) -> None:
    """Add the route for a photo's planes and thumbnail."""

    @api.get("/photos/<key>/photo.jpg")
    def photo(key: str) -> Response:
        showing = Showing.model_validate(request.args.to_dict())
        return Response(photo_jpeg(open_picture(keys.name_of(key)), showing), mimetype="image/jpeg")


def attachment(content: bytes, name: str) -> Response:
    """A file to download."""
    name = "".join(letter if letter.isprintable() and letter != "/" else "_" for letter in name)
    return send_file(io.BytesIO(content), as_attachment=True, download_name=name)
