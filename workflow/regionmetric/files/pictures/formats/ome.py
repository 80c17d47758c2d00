"""What OME-XML says: which files make up an image, its channels' names and its calibration."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import tifffile

from regionmetric.errors import InputError
from regionmetric.files.pictures.raster import step_in
from regionmetric.files.pictures.sets import own_images
from regionmetric.files.pictures.suffixes import suffix_of
from regionmetric.text import listed


def xml_of(path: Path) -> Element | None:
    """The OME-XML in a TIFF or a companion file."""
    if suffix_of(path.name) in (".ome", ".xml"):
        return parsed(path.read_bytes())
    with tifffile.TiffFile(path) as file:
        return parsed(file.ome_metadata)


def parsed(text: str | bytes | None) -> Element | None:
    """None for XML that is absent or malformed: the file is then read as a plain TIFF."""
    try:
        return ElementTree.fromstring(text) if text else None
    except ElementTree.ParseError:
        return None


def links_in(root: Element | None) -> dict[str, Any] | None:
    """The file's own `uuid`, and either the `metadata` file or each of the `images` as [name, uuid] pairs."""
    if root is None:
        return None
    if (pointer := root.find("{*}BinaryOnly")) is not None:
        return {"uuid": root.get("UUID"), "metadata": pointer.get("MetadataFile", "")}
    images = [
        [list(link) for link in dict.fromkeys(map(_link, image.iterfind("{*}Pixels/{*}TiffData/{*}UUID")))]
        for image in root.iterfind("{*}Image")
    ]
    return {"uuid": root.get("UUID"), "images": images} if any(images) else None


def _link(element: Element) -> tuple[str, str]:
    return element.get("FileName", ""), (element.text or "").strip()


def own_xml(paths: Sequence[Path], root: Element | None) -> Element | None:
    """The XML of the first path's images, rewritten so that tifffile opens no file but `paths`."""
    path = holder = paths[0]
    if root is None or not (links := links_in(root)):
        return root
    uuid = links["uuid"]
    if "metadata" in links:
        holder = path.parent / links["metadata"]
        if holder not in paths or (root := xml_of(holder)) is None:
            return None
        if "images" not in (links := links_in(root) or {}):
            return root
    own, given = own_images(links["images"], holder, path, uuid), set(paths)
    if others := sorted({file.name for files in own.values() for file in files if file not in given}):
        raise InputError(
            f"{path}: the image continues in {listed(others)}. Give all files of the set, or save it as one."
        )
    for number, image in enumerate(root.findall("{*}Image")):
        if number not in own:
            root.remove(image)
            continue
        files = dict(zip(map(tuple, links["images"][number]), own[number], strict=True))
        for data in image.iterfind("{*}Pixels/{*}TiffData"):
            for link in data.findall("{*}UUID"):
                if (file := files[_link(link)]) == path:
                    data.remove(link)
                else:
                    link.text = link.attrib["FileName"] = str(file.absolute())
    return root


def names_and_steps(pixels: Element) -> tuple[tuple[str, ...], dict[str, float | None]]:
    """From an image's `Pixels` element."""
    steps = {
        axis: step_in(axis, pixels.get(f"PhysicalSize{axis}"), pixels.get(f"PhysicalSize{axis}Unit", "um"))
        for axis in "XYZ"
    }
    steps["T"] = step_in("T", pixels.get("TimeIncrement"), pixels.get("TimeIncrementUnit", "s"))
    return tuple(channel.get("Name", "") for channel in pixels.iterfind("{*}Channel")), steps
