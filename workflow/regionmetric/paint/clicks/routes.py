"""The requests of the page for clicks."""

from typing import Any

import numpy as np
from flask import Blueprint, Response, request

from regionmetric.files.digests import digest_of
from regionmetric.paint.classes import list_classes
from regionmetric.paint.clicks.folder import ClickFolder
from regionmetric.paint.clicks.worker import ClickWorker
from regionmetric.paint.command import command
from regionmetric.paint.display import header
from regionmetric.paint.files import ORIGINALS
from regionmetric.paint.messages import ClassChange, ClickedMarks, Viewing
from regionmetric.paint.serving import PhotoKeys, attachment, serve_photos
from regionmetric.settings.run import Settings
from regionmetric.text import listed

_DOUBTFUL = 8


def click_routes(folder: ClickFolder, worker: ClickWorker, settings: Settings) -> Blueprint:
    """Everything under /api. Objects are numbered from 1, in the order of their rows in `objects.tsv`."""
    api = Blueprint("api", __name__, url_prefix="/api")
    inputs = folder.inputs
    keys = PhotoKeys(inputs.photos, folder.folder)
    serve_photos(api, keys, inputs.picture)

    def classes() -> dict[str, Any]:
        return {"classes": list_classes(folder.legend()), "keep": {}}

    def plane_of(name: str) -> int:
        return Viewing.model_validate(request.args.to_dict()).plane_of(inputs.picture(name)) or 0

    def version_of(name: str) -> str:
        """Tells the page whether the classes belong to the outlines that it holds."""
        return digest_of(repr(inputs.stamp(name)).encode())

    @api.get("/photos")
    def photos() -> dict[str, Any]:
        about = {"method": worker.method, "folder": str(folder.folder)}
        return {"photos": keys.listed(folder.progress())} | about | classes()

    @api.get("/state")
    def state() -> dict[str, Any]:
        """What another tab, another program or the measuring in the background may have changed."""
        with folder.lock:
            folder.look_for_files()
            progress = keys.started(folder.progress())
            name = keys.names.get(request.args.get("photo", ""))
            revision = folder.load(name).revision if name else None
            lesson = worker.lesson()
            return {"revision": revision, "lesson": lesson, "progress": progress} | classes()

    @api.put("/classes")
    def put_class() -> dict[str, Any]:
        return {"id": folder.change_class(ClassChange.model_validate_json(request.get_data()))} | classes()

    @api.delete("/classes/<int:key>")
    def delete_class(key: int) -> dict[str, Any]:
        folder.remove_class(key)
        return classes()

    @api.get("/photos/<key>/objects")
    def objects(key: str) -> dict[str, Any]:
        name = keys.name_of(key)
        plane = plane_of(name)
        measured = worker.measured(name)
        about = {"size": measured.shape[:1:-1], "plane": plane, "version": version_of(name)}
        return about | {"runs": measured.runs[plane].tolist()}

    @api.get("/photos/<key>/clicks")
    def load(key: str) -> dict[str, Any]:
        name = keys.name_of(key)
        measured = worker.measured(name)
        saved = folder.load(name)
        rows = measured.clicked_rows(saved.clicks.points).tolist()
        clicks = [
            {"x": x, "y": y, "z": z, "time": time, "id": class_id, "object": row + 1}
            for (x, y, z, time), class_id, row in zip(
                saved.clicks.points.tolist(), saved.ids, rows, strict=True
            )
        ]
        marks = {"clicks": clicks, "revision": saved.revision, "problem": saved.problem}
        return header(inputs.picture(name)) | marks | classes()

    @api.put("/photos/<key>/clicks")
    def save(key: str) -> dict[str, Any]:
        name = keys.name_of(key)
        marks = ClickedMarks.model_validate_json(request.get_data())
        ids = [click.id for click in marks.clicks]
        revision = folder.save(name, marks.points, ids, marks.base, marks.keep_copy)
        return {"revision": revision, "progress": folder.progress()[name]}

    @api.get("/photos/<key>/result")
    def result(key: str) -> dict[str, Any]:
        """The class of every object of the image, and the most doubtful ones of the shown plane."""
        name = keys.name_of(key)
        # Taken first, so that a change during the fit makes the page ask again.
        lesson = worker.lesson()
        answer = worker.answer(name)
        notes = list(answer.notes)
        if folder.replaced:
            notes.append(
                f"Before they were replaced, these were copied to {ORIGINALS}: {listed(folder.replaced)}."
            )
        reply: dict[str, Any] = {
            "revision": answer.revision,
            "version": version_of(name),
            "lesson": lesson,
            "marked": answer.marked,
            "total": len(answer.clicked),
            "left": answer.left,
            "notes": notes,
        }
        if answer.predicted is None or answer.scores is None:
            return reply
        rows = worker.measured(name).rows_in(plane_of(name))
        rows = rows[~answer.clicked[rows]]
        doubtful = rows[np.argsort(answer.scores[rows], kind="stable")[:_DOUBTFUL]]
        return reply | {
            "predicted": answer.predicted.tolist(),
            "counts": np.bincount(answer.predicted).tolist(),
            "doubtful": [
                {"object": row + 1, "score": float(answer.scores[row])} for row in doubtful.tolist()
            ],
        }

    @api.get("/model.h5")
    def model() -> Response:
        return attachment(worker.saved_model(), "model.h5")

    @api.get("/command")
    def shell_command() -> dict[str, str]:
        paths = inputs.sources | {"clicks": folder.folder}
        return {"command": command("measure", inputs.images, paths, settings, {})}

    return api
