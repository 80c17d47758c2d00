"""The images and the sources of their objects, found and opened by the measure job's own code."""

from pathlib import Path

from regionmetric.errors import InputError
from regionmetric.files.pictures.sets import PictureFiles
from regionmetric.models.measure.measurer import Measurer
from regionmetric.models.measure.records import Measurements
from regionmetric.models.measure.value_types import usual_type
from regionmetric.paint.files import check_fits_page, stamp_of
from regionmetric.picture.picture import Picture
from regionmetric.picture.spec import InputSpec
from regionmetric.pipeline.engine.graph import Graph
from regionmetric.pipeline.measure.arguments import Inputs
from regionmetric.pipeline.measure.images import find_images, given_sources, is_model, pair_clicks
from regionmetric.pipeline.measure.loading import measurer_of, open_image
from regionmetric.pipeline.study.pictures import Pictures
from regionmetric.settings.run import Settings


class ImageSet:
    """`photos` has the files of each image by its id, and `sources` the model or folder of each role."""

    def __init__(self, images: Path, clicks: Path, settings: Settings) -> None:
        if settings.measure.thresholds:
            raise InputError("Classes come from --clicks or from measure.thresholds; give only one.")
        self.images = images
        self.sources = given_sources(settings)
        for source in self.sources.values():
            if not is_model(source) and source.resolve().is_relative_to(clicks.resolve()):
                raise InputError(
                    f"{clicks}: the objects are in this folder. Give the clicks one of their own."
                )
        self._clicks = clicks
        self._settings = settings.model_copy(update={"input": images, "clicks": None})
        self._finders = {role: path for role, path in self.sources.items() if is_model(path)}
        self._folders = {role: path for role, path in self.sources.items() if role not in self._finders}
        pictures = Pictures(Graph(), self._settings)
        listing = find_images(pictures, self._settings, self._folders)
        outlines = (pictures.outline(image.picture) for image in listing)
        self._value_type = usual_type(outline.dtype for outline in outlines if outline.channels)
        self.photos = {image.id: image.picture for image in listing}
        self._inputs = {
            image.id: Inputs(
                PictureFiles(image.picture),
                image.row.pixel_size,
                image.row.regions,
                image.files,
                self._finders,
            )
            for image in listing
        }

    def click_files(self) -> dict[str, Path]:
        """The file of clicks of each image that has one now."""
        return pair_clicks(self.photos, self._clicks)

    def picture(self, name: str) -> Picture:
        """An image, from its header, if the page can show it."""
        inputs = self._inputs[name]
        picture = open_image(inputs.image, inputs.pixel_size, self._settings.photos)
        if picture.is_slide:
            raise InputError(
                f"{picture.source}: the page cannot show a whole slide. Click on parts that you have cut out "
                "of it, or set points in QuPath and give them to measure --clicks."
            )
        check_fits_page(picture)
        return picture

    def stamp(self, name: str) -> object:
        """Changes when the image or a file of its objects does."""
        paths = [*self.photos[name], *self._inputs[name].files.values()]
        return [stamp_of(path) if path.exists() else path for path in paths]

    def measurer(self) -> Measurer:
        """A model that has not learned any classes."""
        measurer = measurer_of(self._settings, self._finders, next(iter(self._settings.methods), None))
        measurer.given = list(self._folders)
        measurer.spec = InputSpec(value_type=self._value_type)
        return measurer

    def measure(self, measurer: Measurer, name: str) -> Measurements:
        inputs = self._inputs[name]
        for role in sorted(self._folders.keys() - inputs.files.keys()):
            raise InputError(f"{self._folders[role]} has no file for {name}, so its objects are unknown.")
        return measurer.measure(
            self.picture(name), **inputs.files, regions=inputs.regions, describe=True, all_labels=True
        )
