"""Loading pretrained networks, and choosing a device. Importing this imports neither torch nor numpy."""

from functools import lru_cache
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from regionmetric.errors import SetupError
from regionmetric.settings.networks import DeepSettings

if TYPE_CHECKING:
    from regionmetric.learn.backends import Backend

_INSTALL = 'Install the extra: run pip install ".[deep]" in the regionmetric folder.'
_CLASSES = {"dinov2": "Dinov2Model", "sam2": "Sam2Model"}


def require_extra(features: str) -> None:
    """Raise a `SetupError` when `features` names a network and the extra `deep` is not installed."""
    if features not in _CLASSES:
        return
    missing = [package for package in ("torch", "transformers") if find_spec(package) is None]
    if missing:
        raise SetupError(f"The features {features} need {' and '.join(missing)}. {_INSTALL}")


def load_network(kind: str, settings: DeepSettings) -> Any:
    """The transformers model of `kind` ("dinov2" or "sam2") on its device, loaded once a process."""
    require_extra(kind)
    return _load(kind, getattr(settings, kind), settings.device)


def training_backend(settings: DeepSettings) -> "Backend":
    """Where a U-Net is trained. The CPU needs no torch."""
    from regionmetric.learn.backends import CPU, TorchBackend

    if settings.device == "cpu":
        return CPU
    if find_spec("torch") is None:
        if settings.device == "auto":
            return CPU
        raise SetupError(f"deep.device is {settings.device}, which needs torch. {_INSTALL}")
    device = _choose_device(settings.device)
    if device == "mps" and settings.device == "auto":
        # A network this small is not known to train faster on Apple's GPUs.
        return CPU
    return CPU if device == "cpu" else TorchBackend(device)


def _choose_device(name: str) -> str:
    import torch

    present = ["cuda"] if torch.cuda.is_available() else []
    present += [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    present += ["mps"] if torch.backends.mps.is_available() else []
    present += ["cpu"]
    if name == "auto":
        return present[0]
    if name not in present:
        raise SetupError(f"deep.device is {name}, but torch finds only {', '.join(present)} on this machine.")
    return name


@lru_cache(maxsize=2)
def _load(kind: str, name: str, device: str) -> Any:
    import torch
    import transformers

    device = _choose_device(device)
    # SAM 2 is published with its video parts, which the loader would list as unused, at length.
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        model_class = getattr(transformers, _CLASSES[kind])
        found = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False).model_type
        if found not in (kind, f"{kind}_video"):
            raise ValueError(f"it is a {found} model, not {kind}")
        model, loading = model_class.from_pretrained(
            name, dtype=torch.float32, use_safetensors=True, output_loading_info=True
        )
        if loading["missing_keys"]:
            raise ValueError(f"{len(loading['missing_keys'])} of its weights are missing")
    except Exception as error:  # The hub, the file system and the weight readers each have their own types.
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise SetupError(
            f"Cannot load the model {name} (deep.{kind}): {cause}. Give a name on the Hugging Face hub, "
            "or a folder that holds config.json and model.safetensors."
        ) from error
    finally:
        transformers.logging.set_verbosity(verbosity)
    return model.to(device).eval()
