"""The exported encoder."""

import onnx

from pc3.arrays import Floats, Image
from pc3.devices import open_session
from pc3.errors import InputError
from pc3.manifest import View


class Encoder:
    def __init__(self, model: onnx.ModelProto, view: View, device: str = "cpu") -> None:
        self._session = open_session(model, device)
        shape = tuple(self._session.get_inputs()[0].shape)
        if shape != view.input_shape:
            raise InputError(f"the encoder takes {shape}, but its view gives {view.input_shape}")

    def __call__(self, frames: Image) -> tuple[Floats, float]:
        """Preprocessed frames (K, h, w, 3) -> the code, and how much foreground there is."""
        code, foreground = self._session.run(("code", "foreground"), {"frames": frames})
        return code[0], foreground.item()
