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

INPUTS: tuple[str, ...] = "frames", "guess"
OUTPUTS = "code", "evidence", "centres", "pivots", "pose", "noise", "scores"


class Encoder:
    """Write K preprocessed frames to `frames`, oldest first, and call.

    The other attributes describe the last frame, and are empty if the graph does not give them.
    """

    def __init__(self, model: onnx.ModelProto, device: str = "cpu") -> None:
        self.device = device
        arrays = {name: np.zeros(shape, np.float32) for name, shape in shapes(model).items()}
        inputs = {name: arrays[name] for name in INPUTS if name in arrays}
        outputs = {name: arrays[name] for name in OUTPUTS if name in arrays}
        self.frames, self._code, self._evidence = (arrays[k] for k in ("frames", *OUTPUTS[:2]))
        self._guess = inputs.get("guess", np.zeros((1, self._code.size + 1)))[0]
        self.centres = outputs.get("centres", np.zeros((1, 0, 2)))[0]  # each part's row and column
        self.pivots = outputs.get("pivots", self.centres[None])[0]  # and those of its hinge
        self.pose = outputs.get("pose", np.zeros((1, 0)))[0]  # the joints
        self.noise = outputs.get("noise", np.zeros((1, 0)))[0]  # their variances
        self.scores = outputs.get("scores", np.zeros((1, 0)))[0]  # the last part's, by place tried
        self._session = BoundSession(model, inputs, outputs, device)

    def __call__(self, guess: Floats | None = None) -> tuple[Floats, list[float]]:
        """The code, and the numbers that say whether to believe it. `guess` is a prediction."""
        self._guess[-1] = guess is not None
        self._guess[:-1] = 0 if guess is None else guess
        self._session.run()
        return self._code.flatten(), self._evidence[0].tolist()


def fastest_encoder(model: onnx.ModelProto, view: View, picture: Image, device: str) -> Encoder:
    """A warm encoder on the fastest device that `device` allows, tried out on `picture`."""
    makers = {name: partial(Encoder, model, name) for name in candidates(device)}
    small = preprocess(picture, view)

    def trial(encoder: Encoder, number: int) -> Floats:
        encoder.frames[:] = np.roll(small, number, 1)
        return encoder()[0]

    return fastest(makers, Encoder(model), trial)[1]
