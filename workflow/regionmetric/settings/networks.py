"""Settings of the pretrained networks."""

from pydantic import Field

from regionmetric.settings.section import Section


class DeepSettings(Section):
    """Pretrained networks, used when `features` names one."""

    dinov2: str = Field("facebook/dinov2-small", min_length=1)
    """The DINOv2 model: a name on the Hugging Face hub, or a local folder."""
    sam2: str = Field("facebook/sam2.1-hiera-tiny", min_length=1)
    """The SAM 2 model: a name on the Hugging Face hub, or a local folder."""
    device: str = Field("auto", pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$")
    """Where the networks run: `cpu`, `cuda`, `cuda:N` or `mps`. `auto` takes a GPU where there is one."""
