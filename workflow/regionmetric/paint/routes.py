"""The page's requests. A photo is named by a key from the list, so no request holds a path."""

import hashlib
import io
import os
from typing import Any

from flask import Blueprint, Response, abort, request, send_file

from regionmetric.errors import InputError
from regionmetric.files.legend import default_colour, from_hex, to_hex
from regionmetric.files.masks import cutout_png, mask_png
from regionmetric.files.photos import photo_size, read_photo
from regionmetric.jobs.segment.counting import kept_pixels
from regionmetric.paint.folder import SeedFolder
from regionmetric.paint.messages import ClassChange, Marks, runs_of
from regionmetric.paint.pictures import next_stroke, photo_jpeg, shown_shape, view_url
from regionmetric.paint.segmenter import Segmenter
from regionmetric.settings.run import Settings

_THUMBNAIL = 112


def routes(folder: SeedFolder, segmenter: Segmenter, settings: Settings) -> Blueprint:
    """Everything under /api."""
    api = Blueprint("api", __name__, url_prefix="/api")
    order = list(folder.photos)
    names = {hashlib.sha256(os.fsencode(name)).hexdigest()[:16]: name for name in order}

    def named(key: str) -> str:
        return names.get(key) or abort(404, "This photo is no longer in the folder. Reload the page.")

    def classes() -> list[dict[str, Any]]:
        legend = folder.legend()
        return [
            {"id": key, "name": legend.names.get(key, f"class {key}"), "colour": to_hex(colour)}
            for key, colour in legend.colours.items()
        ]

    @api.get("/photos")
    def photos() -> dict[str, Any]:
        progress = folder.progress()
        listed = [{"key": key, "id": name, "progress": progress[name]} for key, name in names.items()]
        return {
            "photos": listed,
            "classes": classes(),
            "method": segmenter.method,
            "seeds": str(folder.folder),
        }

    @api.put("/classes")
    def change_class() -> dict[str, Any]:
        change = ClassChange.model_validate_json(request.get_data())
        known = folder.legend().colours.get(change.id) or default_colour(change.id)
        colour = from_hex(change.colour) if change.colour else known
        folder.set_classes({change.id: change.name} if change.name else {}, {change.id: colour})
        return {"classes": classes()}

    @api.get("/photos/<key>/photo.jpg")
    def photo(key: str) -> Response:
        pixels = read_photo(folder.photos[named(key)], settings.photos)
        return Response(
            photo_jpeg(pixels, _THUMBNAIL if "small" in request.args else None), mimetype="image/jpeg"
        )

    @api.get("/photos/<key>/seeds")
    def load(key: str) -> dict[str, Any]:
        name = named(key)
        segmenter.prepare(order[order.index(name) :][:2])
        shape = photo_size(folder.photos[name], settings.photos)
        saved = folder.load(name, shape)
        return {
            "size": shape[::-1],
            "shown": shown_shape(shape)[::-1],
            "runs": runs_of(saved.labels),
            "box": saved.box,
            "revision": saved.revision,
            "problem": saved.problem,
            "classes": classes(),
        }

    @api.put("/photos/<key>/seeds")
    def save(key: str) -> dict[str, Any]:
        name, marks = named(key), Marks.model_validate_json(request.get_data())
        labels = marks.labels(photo_size(folder.photos[name], settings.photos))
        return {
            "revision": folder.save(name, labels, marks.box, marks.base),
            "progress": folder.progress()[name],
        }

    @api.get("/photos/<key>/result")
    def result(key: str) -> dict[str, Any]:
        answer = segmenter.answer(named(key))
        reply: dict[str, Any] = {"revision": answer.revision, "marked": answer.seeds.classes}
        if answer.result is not None:
            reply["picture"] = view_url(request.args.get("view", "overlay"), answer.result, answer.seeds)
            reply["hint"] = next_stroke(answer.result)
            reply["hasConfidence"] = answer.result.confidence is not None
        return reply

    @api.get("/photos/<key>/<any(mask, cutout):kind>.png")
    def download(key: str, kind: str) -> Response:
        answer = segmenter.answer(named(key))
        if answer.result is None:
            raise InputError("There is no result yet: paint two classes, or draw a box.")
        mask = answer.result.mask
        if kind == "mask":
            content = mask_png(mask, answer.seeds.colours)
        else:
            content = cutout_png(answer.photo, kept_pixels(mask, answer.seeds.object_id))
        stem = "".join(letter if letter.isprintable() and letter != "/" else "_" for letter in named(key))
        return send_file(
            io.BytesIO(content), "image/png", as_attachment=True, download_name=f"{stem}-{kind}.png"
        )

    return api
