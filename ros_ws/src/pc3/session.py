"""An ONNX Runtime session that reads and writes fixed arrays."""

from collections.abc import Mapping
from typing import Any

import onnx
from numpy.typing import NDArray

from pc3.errors import InputError, explain_missing_extra

with explain_missing_extra():
    import onnxruntime as ort

Arrays = Mapping[str, NDArray[Any]]


class BoundSession:
    def __init__(self, model: onnx.ModelProto, inputs: Arrays, outputs: Arrays, device: str) -> None:
        self.inputs, self.outputs = inputs, outputs
        options = ort.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self._session = ort.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
        self._binding = self._session.io_binding()
        for name, array in inputs.items():
            self._binding.bind_ortvalue_input(name, ort.OrtValue.ortvalue_from_numpy(array))
        for name, array in outputs.items():
            self._binding.bind_ortvalue_output(name, ort.OrtValue.ortvalue_from_numpy(array))

    def run(self) -> None:
        self._session.run_with_iobinding(self._binding)
