"""One method on one picture: learn from its seeds, and predict every pixel."""

from regionmetric.models.segment.columns import Columns
from regionmetric.models.segment.cut_out import cut_out
from regionmetric.models.segment.scene import Scene
from regionmetric.models.segment.segmentation import Segmentation
from regionmetric.models.segment.segmenter import make_segmenter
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
        return cut_out(method, scene, marks, task.settings, **known)
    model = make_segmenter(method, task.settings)
    model.spec = model.choose_spec([picture])
    features = load_features(model, picture, inputs)
    model.fit_examples([model.collect(features, marks)])
    model.settle_object([(features, marks)])
    return model.predict_features(features, marks)
