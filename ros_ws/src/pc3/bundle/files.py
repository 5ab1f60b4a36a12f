"""Reading one file of a bundle, which may come from anyone: nothing outside its folder is read."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pc3.support.errors import InputError

MAX_BYTES, MAX_TEXT = 256 * 2**20, 16 * 2**20  # for any one file, and for a JSON file


def read_file(path: Path) -> bytes:
    limit = MAX_TEXT if path.suffix == ".json" else MAX_BYTES
    try:
        if path.stat().st_size > limit:
            raise InputError(f"{path} is larger than {limit // 2**20} MB")
        if not path.is_file() or path.resolve().parent != path.parent.resolve():
            raise InputError(f"{path} is not a plain file in the bundle's folder; copy it in")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def check_whole(model: Any, path: Path) -> None:
    """Any tensor of an ONNX model can name a file, and so can a precompiled part."""
    for part in _parts(model):
        if getattr(part, "external_data", None) or getattr(part, "op_type", "") == "EPContext":
            raise InputError(f"{path} keeps its weights in another file")


def _parts(message: Any) -> Iterator[Any]:
    yield message
    for field in message.DESCRIPTOR.fields:
        # Types are the bulk of the messages, and hold no tensor.
        if field.message_type and field.message_type.name != "TypeProto":
            value = getattr(message, field.name)
            if not hasattr(value, "DESCRIPTOR"):
                for item in value:
                    yield from _parts(item)
            elif message.HasField(field.name):
                yield from _parts(value)
