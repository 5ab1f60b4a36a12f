"""An ONNX graph that reads and writes fixed arrays, on any device."""

from collections.abc import Mapping

import onnx

from pc3.runtime.devices import open_session, ort
from pc3.support.arrays import Floats


class BoundSession:
    """Fill `inputs`, call `run`, read `outputs`.

    On the CPU the graph works on those very arrays. On a GPU each has a twin that never moves,
    which is what replaying recorded launches needs.
    """

    def __init__(
        self,
        model: onnx.ModelProto,
        inputs: Mapping[str, Floats],
        outputs: Mapping[str, Floats],
        device: str,
    ) -> None:
        self.inputs, self.outputs = inputs, outputs
        self._session = open_session(model, device)
        self._binding = self._session.io_binding()
        self._on_cpu = device == "cpu"
        self._values = {k: self._value(array, device) for k, array in {**inputs, **outputs}.items()}
        for name in inputs:
            self._binding.bind_ortvalue_input(name, self._values[name])
        for name in outputs:
            self._binding.bind_ortvalue_output(name, self._values[name])

    def run(self) -> None:
        if self._on_cpu:
            self._session.run_with_iobinding(self._binding)
            return
        for name, array in self.inputs.items():
            self._values[name].update_inplace(array)
        self._binding.synchronize_inputs()
        self._session.run_with_iobinding(self._binding)
        results = self._binding.copy_outputs_to_cpu()
        for array, result in zip(self.outputs.values(), results, strict=True):
            array[:] = result

    def _value(self, array: Floats, device: str) -> ort.OrtValue:
        assert array.flags.c_contiguous, "ONNX Runtime would bind a copy"
        if device == "cpu":
            return ort.OrtValue.ortvalue_from_numpy(array)
        if device == "cuda":
            return ort.OrtValue.ortvalue_from_numpy(array, "cuda")
        return self._session.create_ortvalue_from_shape_and_type(array.shape, array.dtype, device)
