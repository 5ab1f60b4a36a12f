"""The exported encoder."""

import numpy as np
import onnx

from pc3.arrays import Floats
from pc3.errors import InputError
from pc3.manifest import View
from pc3.session import BoundSession


class Encoder:
    """Write K preprocessed frames to `frames`, oldest first, and call."""

    def __init__(self, model: onnx.ModelProto, view: View, device: str = "cpu") -> None:
        shapes = {
            value.name: tuple(dim.dim_value for dim in value.type.tensor_type.shape.dim)
            for value in (*model.graph.input, *model.graph.output)
        }
        if shapes["frames"] != view.input_shape:
            raise InputError(
                f"the encoder takes {shapes['frames']}, but its view gives {view.input_shape}"
            )
        self.frames = np.zeros(view.input_shape, np.uint8)
        outputs = {name: np.zeros(shapes[name], np.float32) for name in ("code", "foreground")}
        self._code, self._foreground = outputs.values()
        self._session = BoundSession(model, {"frames": self.frames}, outputs, device)

    def __call__(self) -> tuple[Floats, float]:
        """The code, and how much foreground there is."""
        self._session.run()
        return self._code.flatten(), self._foreground.item()
