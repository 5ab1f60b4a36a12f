"""The exported encoder."""

from functools import partial

import numpy as np
import onnx

from pc3.bundle.manifest import View
from pc3.runtime.devices import candidates
from pc3.runtime.fastest import fastest
from pc3.runtime.onnx_graph import shapes
from pc3.runtime.session import BoundSession
from pc3.support.arrays import Floats, Image
from pc3.vision.preprocess import preprocess

OUTPUTS = "code", "evidence", "centres"


class Encoder:
    """Write K preprocessed frames to `frames`, oldest first, and call."""

    def __init__(self, model: onnx.ModelProto, view: View, device: str = "cpu") -> None:
        self.device = device
        self.frames = np.zeros(view.input_shape, np.float32)
        outputs = {k: np.zeros(v, np.float32) for k, v in shapes(model).items() if k in OUTPUTS}
        self._code, self._evidence = outputs["code"], outputs["evidence"]
        # Each part's row and column in the last input, if the graph gives them.
        self.centres = outputs.get("centres", np.zeros((1, 0, 2)))[0]
        self._session = BoundSession(model, {"frames": self.frames}, outputs, device)

    def __call__(self) -> tuple[Floats, list[float]]:
        """The code, and the numbers that say whether to believe it."""
        self._session.run()
        return self._code.flatten(), self._evidence[0].tolist()


def fastest_encoder(model: onnx.ModelProto, view: View, picture: Image, device: str) -> Encoder:
    """A warm encoder on the fastest device that `device` allows, tried out on `picture`."""
    makers = {name: partial(Encoder, model, view, name) for name in candidates(device)}
    small = preprocess(picture, view)

    def trial(encoder: Encoder, number: int) -> Floats:
        encoder.frames[:] = np.roll(small, number, 1)
        return encoder()[0]

    return fastest(makers, Encoder(model, view), trial)[1]
