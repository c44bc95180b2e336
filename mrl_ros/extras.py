"""The libraries that only some robots install."""

from pkgutil import resolve_name
from typing import Any

from mrl_ros.errors import InputError

# The extra that brings each, by the name that it is imported under.
EXTRAS = {
    "cv2": "camera",
    "faiss": "lidar",
    "huggingface_hub": "camera",
    "laspy": "lidar",
    "onnx": "camera",
    "onnxruntime": "camera",
    "safetensors": "camera",
    "torch": "camera",
}


def explained(error: ModuleNotFoundError) -> Exception:
    """An InputError with the command that installs the module, if an extra holds it."""
    package = (error.name or "").partition(".")[0]
    if package not in EXTRAS:
        return error
    return InputError(f"This needs {package}. In the mrl_ros repository, run: pip install '.[{EXTRAS[package]}]'")


def imported(name: str) -> Any:
    """What `module:member` names."""
    try:
        return resolve_name(name)
    except ModuleNotFoundError as error:
        raise explained(error) from None
