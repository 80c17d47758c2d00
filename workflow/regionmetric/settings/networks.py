"""Settings of the pretrained networks."""

from pydantic import Field

from regionmetric.settings.section import Section


class DeepSettings(Section):
    """The pretrained networks that `features` names, and the device of all networks."""

    dinov2: str = Field("facebook/dinov2-small", min_length=1)
    """The DINOv2 model: a name on the Hugging Face hub, or a local folder."""
    sam2: str = Field("facebook/sam2.1-hiera-tiny", min_length=1)
    """The SAM 2 model: a name on the Hugging Face hub, or a local folder."""
    device: str = Field("auto", pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$")
    """Where networks are trained, and pretrained ones run: `cpu`, `cuda`, `cuda:N` or `mps`.
    `auto` takes a GPU where there is one."""
