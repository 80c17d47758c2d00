"""Models of tag in formats 1 and 2."""

from regionmetric.files.records import Record


def migrate(record: Record, version: int) -> Record:
    learner = dict(record["tagger"])
    if version == 1:
        # It knew no channel names, masks or probabilities.
        record = record | {"sight": {"channels": None, "values": None}, "assigner": None}
        if learner.get("plus"):
            learner["plus"] = learner["plus"] | {"chances": None}
    from_images = record["from_images"]
    return {
        "job": "tag",
        "settings": record["settings"],
        "spec": {
            "channels": record["sight"]["channels"] or None,
            "white": record["settings"]["photos.white"] if from_images else None,
            "value_type": record["sight"]["values"],
        },
        "weights": {
            "labels": record["labels"],
            "ranker": {
                "method": learner["method"],
                "scaling": record["scaling"],
                "y": learner["y"],
                "learner": learner,
            },
            "assigner": record["assigner"],
            "columns": record["columns"],
            "catalogue": record["catalogue"],
            "thumbnails": record["pictures"] if from_images else None,
        },
        "fingerprints": [],
    }
