"""The `regionmetric` command: turns arguments into a config, and hands it on."""

import argparse
import io
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from regionmetric import __version__
from regionmetric.errors import InputError, RegionMetricError


def main(arguments: Sequence[str] | None = None) -> int:
    """Exit status 0: every item was done. 1: some were not. 2: the input or the settings were refused."""
    words = list(sys.argv[1:] if arguments is None else arguments)
    split = words.index("--") if "--" in words else len(words)
    options = parser().parse_args(words[:split])
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return _dispatch(options, words[split + 1 :])
    except (RegionMetricError, OSError, MemoryError) as error:
        print(f"error: {str(error) or 'out of memory'}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("Interrupted. The same command carries on from here.", file=sys.stderr)
        return 130


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="regionmetric", description="Learn distances between image regions from a few labels."
    )
    top.add_argument("--version", action="version", version=f"regionmetric {__version__}")
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def add(name: str, summary: str, *parents: argparse.ArgumentParser) -> argparse.ArgumentParser:
        epilog = "What follows -- goes to Snakemake." if workflow in parents else None
        return commands.add_parser(name, help=summary, description=summary, parents=parents, epilog=epilog)

    settings = argparse.ArgumentParser(add_help=False)
    option = settings.add_argument
    option("--methods", metavar="A,B", help="the methods to compare; the first is the main one")
    option("--features", choices=("handcrafted", "dinov2", "sam2"), help="how regions are described")
    option("--set", action="append", default=[], metavar="KEY=VALUE", help="any setting; repeatable")
    workflow = argparse.ArgumentParser(add_help=False, parents=[settings])
    workflow.add_argument("-o", "--out", type=Path, help="the output folder (default: results)")
    workflow.add_argument("--cores", type=_cores, metavar="N", help="the cores to use (default: all)")
    workflow.add_argument("--profile", metavar="NAME", help="local, slurm, or a Snakemake profile of yours")

    segment = add("segment", "Cut objects out of photos from a few strokes.", workflow)
    segment.add_argument("input", type=Path, metavar="IMAGES", help="a folder of photos, or one")
    seeds = segment.add_mutually_exclusive_group(required=True)
    seeds.add_argument("--seeds", type=Path, metavar="PATH", help="a folder of stroke files, or one")
    seeds.add_argument("--trimaps", type=Path, metavar="PATH", help="a folder of trimaps, or one")
    seeds.add_argument("--objects", type=Path, metavar="PATH", help="outlines to learn objects from")
    segment.add_argument("--truth", type=Path, metavar="PATH", help="true masks or objects to score against")
    measure = add("measure", "Measure cells, classify them, and compare conditions.", workflow)
    measure.add_argument("input", type=Path, metavar="IMAGES", help="a folder of images, one, or a sheet")
    _add_objects(measure, required=True)
    measure.add_argument("--clicks", type=Path, metavar="PATH", help="tables of x, y and label to learn from")
    diagnose = add("diagnose", "Classify the cells of histology images, and call each image.", workflow)
    diagnose.add_argument("input", type=Path, metavar="SHEET", help="a table of the columns image and label")
    tag = add("tag", "Label images from image-level tags alone.", workflow)
    tag.add_argument(
        "input", type=Path, metavar="INPUT", help="a sheet, a folder for each class, COCO, VOC, or bags"
    )
    tag.add_argument("--truth", type=Path, metavar="PATH", help="true masks to score the masks against")
    predict = add("predict", "Apply a saved model to new images or bags.", workflow)
    predict.add_argument("model", type=Path, metavar="MODEL", help="the model.h5 of an earlier run")
    predict.add_argument("input", type=Path, metavar="INPUT", help="as for training, or a folder of images")
    predict.add_argument("--truth", type=Path, metavar="PATH", help="segment and tag: true masks or objects")
    _add_objects(predict, required=False)
    adapt = add("adapt", "Adapt a model of diagnose to another lab, from a few labelled images.", workflow)
    adapt.add_argument(
        "model", type=Path, metavar="MODEL", help="the model.h5 of diagnose; it is not changed"
    )
    adapt.add_argument(
        "input", type=Path, metavar="SHEET", help="as for diagnose, with images of every label"
    )
    add("run", "Run a YAML config.", workflow).add_argument("config", type=Path, metavar="CONFIG")
    demo = add("demo", "Run a small built-in example.", workflow)
    demo.add_argument(
        "job", nargs="?", default="segment", choices=("segment", "micrographs", "measure", "diagnose", "tag")
    )
    for name, summary in (
        ("status", "Show what is stale in an output folder and why, and the disk in use."),
        ("prune", "Delete the cached stages that the folder's last settings do not need."),
    ):
        add(name, summary).add_argument("out", type=Path, metavar="OUT")
    paint = add(
        "paint", "Paint strokes or click objects in the browser, and see the result at once.", settings
    )
    paint.add_argument("input", type=Path, metavar="IMAGES", help="a folder of photos, or one")
    marks = paint.add_mutually_exclusive_group(required=True)
    marks.add_argument("--seeds", type=Path, metavar="FOLDER", help="where strokes are kept")
    marks.add_argument("--clicks", type=Path, metavar="FOLDER", help="where clicks on --objects are kept")
    _add_objects(paint, required=False)
    paint.add_argument(
        "--port",
        type=int,
        metavar="N",
        help="the port (default: the same one each time for a folder of marks)",
    )
    paint.add_argument("--no-browser", action="store_true", help="only print the address")
    return top


def _add_objects(command: argparse.ArgumentParser, required: bool) -> None:
    option = partial(command.add_argument, type=Path, metavar="PATH")
    sources = "a model.h5 of segment, or a folder of label images, GeoJSON, ROI sets or centres"
    option("--objects", required=required, help=f"the objects to measure: {sources}")
    option("--children", help="the objects to count within them, such as foci")
    option("--whole-cells", help="the cells around them")


def _cores(word: str) -> int | None:
    if word != "all" and not (word.isdecimal() and int(word) > 0):
        raise argparse.ArgumentTypeError(f"{word!r} is neither a number from 1 nor 'all'")
    return None if word == "all" else int(word)


def _dispatch(options: argparse.Namespace, extra: list[str]) -> int:
    if options.command in ("status", "prune"):
        from regionmetric.command import cache

        return getattr(cache, options.command)(options.out)
    config, source = _config(options)
    if options.command == "paint":
        from regionmetric.paint.server import serve
        from regionmetric.settings.load import check

        if options.port is not None and not 0 <= options.port <= 65535:
            raise InputError(f"--port {options.port}: a port is a number up to 65535")
        if options.clicks and not options.objects:
            raise InputError("--clicks needs --objects, the objects to click on")
        if options.seeds and (options.objects or options.children or options.whole_cells):
            raise InputError("--objects, --children and --whole-cells go with --clicks, not with --seeds")
        folder = options.seeds or options.clicks
        serve(options.input, folder, check(config, source), options.port, not options.no_browser)
        return 0
    from regionmetric.command.run import run
    from regionmetric.pipeline.engine.locks import release

    try:
        return run(config, source, options.cores, options.profile, extra)
    finally:
        release()


def _config(options: argparse.Namespace) -> tuple[dict[str, Any], str]:
    from regionmetric.settings.load import PATH_KEYS, read_assignment, read_config

    config: dict[str, Any]
    if options.command == "run":
        config, source = read_config(options.config), str(options.config)
    elif options.command == "demo":
        config, source = {"job": options.job, "demo": True}, "command line"
        if options.job == "micrographs":
            config = {"job": "segment", "demo": options.job}
    elif options.command == "paint":
        config, source = {"job": "measure" if options.clicks else "segment"}, "command line"
    else:
        config, source = {"job": options.command}, "command line"
    if options.set and options.command == "run":
        source += " with --set"
    for word in options.set:
        config |= read_assignment(word)
    keys = (*PATH_KEYS, "methods", "features")
    return config | {key: str(value) for key in keys if (value := getattr(options, key, None))}, source
