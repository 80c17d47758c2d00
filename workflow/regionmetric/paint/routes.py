"""The requests of the page for strokes."""

import io
from typing import Any

from flask import Blueprint, Response, request

from regionmetric.errors import InputError
from regionmetric.files.digests import digest_of
from regionmetric.files.marks.labels import label_shape
from regionmetric.files.marks.masks import picture_cutout_png, write_napari_labels
from regionmetric.paint import pictures
from regionmetric.paint.classes import change_class, list_classes, remove_class
from regionmetric.paint.command import command
from regionmetric.paint.display import header
from regionmetric.paint.files import ConflictError
from regionmetric.paint.folder import SeedFolder
from regionmetric.paint.messages import ClassChange, PaintedMarks, Viewing, runs_of
from regionmetric.paint.serving import PhotoKeys, attachment, serve_photos
from regionmetric.paint.strokes import encode
from regionmetric.paint.worker import Question, Worker
from regionmetric.settings.run import Settings


def routes(folder: SeedFolder, worker: Worker, settings: Settings) -> Blueprint:
    """Everything under /api. The query of each request is a `Viewing`."""
    api = Blueprint("api", __name__, url_prefix="/api")
    order = list(folder.photos)
    keys = PhotoKeys(folder.photos, folder.folder)
    named = keys.name_of
    serve_photos(api, keys, folder.picture)
    usual = {"model": settings.segment.model and worker.has_model, "split": settings.segment.split}

    def viewing() -> Viewing:
        return Viewing.model_validate(usual | request.args.to_dict())

    def classes() -> dict[str, Any]:
        return {"classes": list_classes(folder.legend()), "keep": folder.legend().keeping()}

    def refusals() -> dict[str, str]:
        return {keys.keys[name]: cause for name, cause in worker.refusals().items()}

    @api.get("/photos")
    def photos() -> dict[str, Any]:
        about = {"method": worker.method, "hasModel": worker.has_model, "folder": str(folder.folder)}
        return {"photos": keys.listed(folder.progress())} | about | usual | classes()

    @api.get("/state")
    def state() -> dict[str, Any]:
        """What another tab or program may have changed. Photos without marks are left out."""
        with folder.lock:
            name = keys.names.get(request.args.get("photo", ""))
            revision = folder.revision(name) if name else None
            lesson = digest_of(repr(folder.revisions()).encode(errors="replace"))
            progress = {"progress": keys.started(folder.progress()), "refusals": refusals()}
            return {"revision": revision, "lesson": lesson} | progress | classes()

    @api.put("/classes")
    def put_class() -> dict[str, Any]:
        return {"id": change_class(folder, ClassChange.model_validate_json(request.get_data()))} | classes()

    @api.delete("/classes/<int:key>")
    def delete_class(key: int) -> dict[str, Any]:
        remove_class(folder, key)
        return classes()

    @api.get("/photos/<key>/seeds")
    def load(key: str) -> dict[str, Any]:
        name = named(key)
        if not viewing().model:
            worker.prepare(order[order.index(name) :][:2])
        saved = folder.load(name, picture := folder.picture(name))
        return (
            header(picture)
            | {
                "runs": runs_of(saved.labels),
                "box": saved.box,
                "boxClasses": saved.box_classes,
                "ground": folder.ground(),
                "revision": saved.revision,
                "problem": saved.problem,
            }
            | classes()
        )

    @api.put("/photos/<key>/seeds")
    def save(key: str) -> dict[str, Any]:
        name, marks = named(key), PaintedMarks.model_validate_json(request.get_data())
        labels = marks.labels(label_shape(picture := folder.picture(name)))
        revision = folder.save(
            name, picture, labels, marks.box, marks.base, marks.keep_copy, marks.classes_of_box()
        )
        return {"revision": revision, "progress": folder.progress()[name]}

    @api.get("/photos/<key>/result")
    def result(key: str) -> dict[str, Any]:
        name, asked = named(key), viewing()
        plane = asked.plane_of(folder.picture(name))
        answer = worker.answer(Question(name, asked.model, asked.split, plane, asked.draft))
        reply: dict[str, Any] = {"revision": answer.revision, "marked": answer.marked, "draft": answer.draft}
        if found := answer.result:
            reply["picture"] = pictures.view_url(asked.view, found, folder.legend().colours)
            reply["hint"] = None if answer.draft else pictures.next_stroke(found)
            reply["hasConfidence"] = found.confidence is not None
            reply["objects"] = answer.objects
        reply["warnings"] = answer.warnings
        return reply

    @api.get("/photos/<key>/<any(mask, labels, cutout):kind>.png")
    def download(key: str, kind: str) -> Response:
        """A stack's mask is a TIFF, and so are the labels for napari."""
        name, asked = named(key), viewing()
        answer, picture = worker.answer(Question(name, asked.model)), folder.picture(name)
        if asked.revision not in (None, answer.revision):
            raise ConflictError
        if answer.result is None:
            raise InputError("There is no result yet: paint two classes, or draw a box.")
        if kind == "labels":
            file = io.BytesIO()
            write_napari_labels(file, answer.result.mask.reshape(-1, *picture.shape), picture)
            return attachment(file.getvalue(), f"{name}-labels.tif")
        if kind == "mask":
            known = folder.legend().colours
            content = encode(
                answer.result.mask, picture, {key: known[key] for key in answer.marked if key in known}
            )
        elif picture.planes > 1:
            raise InputError("A stack has no cut-out.")
        else:
            by_regions = answer.result.classes.background is None
            shown = picture.rgb() if by_regions else picture.legible()
            content = picture_cutout_png(picture, shown, answer.result.kept)
        return attachment(content, f"{name}-{kind}.{'tif' if picture.planes > 1 else 'png'}")

    @api.get("/doubts")
    def doubts() -> dict[str, Any]:
        measured, left = worker.doubts()
        by_key = {keys.keys[name]: doubt for name, doubt in measured.items()}
        return {"doubts": by_key, "refusals": refusals(), "left": left}

    @api.get("/model.h5")
    def model() -> Response:
        if not worker.has_model:
            raise InputError(f"{worker.method} has no model to save.")
        return attachment(worker.saved_model(viewing().split), "model.h5")

    @api.get("/command")
    def shell_command() -> dict[str, str]:
        switches = {"segment.model": viewing().model, "segment.split": viewing().split}
        return {"command": command("segment", folder.images, {"seeds": folder.folder}, settings, switches)}

    return api
