"""Which files are pictures, and what to do about those that are not read."""

TIFF_SUFFIXES = frozenset({".btf", ".tf2", ".tf8", ".tif", ".tiff"})
COMMON_SUFFIXES = TIFF_SUFFIXES | frozenset(
    {".avif", ".bmp", ".gif", ".j2k", ".jfif", ".jp2", ".jpe", ".jpeg", ".jpg", ".png", ".webp"}
    | {".pbm", ".pgm", ".pnm", ".ppm", ".bif", ".lsm", ".ndpi", ".qptiff", ".scn", ".stk", ".svs"}
)
OPENSLIDE_SUFFIXES = frozenset({".dcm", ".dicom", ".mrxs", ".svslide", ".vms", ".vmu"})
SLIDE_SUFFIXES = OPENSLIDE_SUFFIXES | frozenset({".bif", ".ndpi", ".qptiff", ".scn", ".svs"})
INSTRUMENT_SUFFIXES = OPENSLIDE_SUFFIXES | frozenset({".czi", ".lif", ".nd2", ".zarr"})
ZARR_HEADS = ("zarr.json", ".zattrs")
"""The file that describes a Zarr folder, in versions 3 and 2."""

_PHONE = "HEIF is not read. Export the photo as JPEG or PNG."
_RAW = "camera raw files are not read. Develop the photo, and export it as TIFF or JPEG."
_SLIDE = "this slide format is not read. Export it as OME-TIFF, with QuPath or the scanner's program."
_MAKER = "this instrument's format is not read. Export it as OME-TIFF, with Fiji's Bio-Formats or bfconvert."
DICOM_ADVICE = "Of DICOM, only slides in .dcm files are read. Export other images as TIFF, with Fiji."
_VOLUME = "this format is not read. Open the file in Fiji, and save it as TIFF."
_EDITOR = "this format is not read. Export the picture as PNG or TIFF."
UNREAD = {
    f".{suffix}": advice
    for advice, suffixes in {
        _PHONE: "heic heif hif",
        _RAW: "3fr arw cr2 cr3 crw dng iiq nef nrw orf pef raf rw2 sr2 srw x3f",
        _SLIDE: "ibl isyntax kfb ndpis sdpc vsi",
        _MAKER: "c01 dm3 dm4 dv flex ics im3 ims lei lof mcd oib oif oir r3d sld xlef xlif zvi",
        _VOLUME: "fits mha mhd mrc nii nii.gz nrrd",
        _EDITOR: "exr jxl jxr kra ora pcx psb psd tga xcf",
    }.items()
    for suffix in suffixes.split()
}
"""These are listed like any picture, so that they fail by name instead of going missing."""
PREVIEW_FIRST = frozenset({".vsi", ".ims"} | {suffix for suffix, advice in UNREAD.items() if advice == _RAW})
"""They may open as TIFF, but what comes out is a preview or a sensor's mosaic."""
IMAGE_SUFFIXES = COMMON_SUFFIXES | INSTRUMENT_SUFFIXES | frozenset(UNREAD)


def suffix_of(name: str) -> str:
    """The ending of a file name that tells its format, in lower case."""
    name = name.lower()
    return ".nii.gz" if name.endswith(".nii.gz") else name[name.rfind(".") :]


def is_from_instrument(name: str) -> bool:
    """Whether the name is that of a microscope's or a scanner's format, OME's included."""
    suffix = suffix_of(name)
    is_ome = name.lower().removesuffix(suffix).endswith(".ome")
    return is_ome or suffix in INSTRUMENT_SUFFIXES | SLIDE_SUFFIXES | {".lsm", ".stk"}


def advice_for(name: str, start: bytes) -> str | None:
    """What to do with a file in a known format that is not read, told from its name or first bytes."""
    if start[128:132] == b"DICM":
        return DICOM_ADVICE
    return _PHONE if start[4:11] in (b"ftyphei", b"ftypmif") else UNREAD.get(suffix_of(name))
