"""One method on one picture: learn from its seeds, and predict every pixel."""

from regionmetric.files.marks.seeds import Marks
from regionmetric.files.pictures.photos import open_picture
from regionmetric.models.segment.columns import Columns
from regionmetric.models.segment.cut_out import cut_out
from regionmetric.models.segment.result import without_gaps
from regionmetric.models.segment.scene import Scene
from regionmetric.models.segment.segmentation import Segmentation
from regionmetric.models.segment.segmenter import Features, Fitted, Segmenter, make_segmenter
from regionmetric.picture.picture import Picture
from regionmetric.picture.spec import InputSpec
from regionmetric.pipeline.engine.task import Task, Unit
from regionmetric.pipeline.segment.arguments import PictureInputs
from regionmetric.pipeline.segment.loading import load_features, load_graph, load_marked


def segment_fit(
    task: Task, method: str, inputs: PictureInputs, spec: InputSpec, kernels: Unit[Columns] | None
) -> Segmentation:
    """A picture without regions gets a model of its own. `spec` is that under which it was described."""
    picture, marks = load_marked(task, inputs, need_two=True)
    picture = spec.conform(picture)
    if inputs.described.features:
        scene = Scene.of(picture.rgb(), load_graph(inputs.described))
        known = {"columns": kernels.load(Columns)} if kernels else {}
        return without_gaps(cut_out(method, scene, marks, task.settings, **known), picture, [0])
    model, features = _own_model(task, method, inputs, picture, marks, picture)
    return model.predict_features(features, marks)


def segment_fit_series(task: Task, method: str, inputs: PictureInputs) -> Fitted:
    """The model of a long time series' own strokes, which is then applied span by span."""
    picture, marks = load_marked(task, inputs, need_two=True)
    whole = open_picture(inputs.photo, task.settings.photos)
    return _own_model(task, method, inputs, picture, marks, whole)[0].fitted


def _own_model(
    task: Task, method: str, inputs: PictureInputs, marked: Picture, marks: Marks, whole: Picture
) -> tuple[Segmenter, Features]:
    model = make_segmenter(method, task.settings)
    model.spec = model.choose_spec([whole])
    features = load_features(model, marked, inputs)
    model.fit_examples([model.collect(features, marks)])
    model.settle_object([(features, marks)])
    return model, features
