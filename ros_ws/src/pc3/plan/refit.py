"""Fitting a new aim in another process, at low priority, while the old one stays in control."""

import os
import pickle
import subprocess
import sys
import tempfile

from pc3.bundle.bundle import Bundle
from pc3.bundle.manifest import Weights
from pc3.plan.objective import Aim, make_aim
from pc3.support.arrays import Floats
from pc3.support.errors import Pc3Error
from pc3.support.threads import use_one_thread


class Refit:
    """The pickles go only between this process and its child, through files with no name."""

    def __init__(self, bundle: Bundle, code: Floats, weights: Weights) -> None:
        self._answer = tempfile.TemporaryFile()  # noqa: SIM115  (closed by `cancel`)
        use_one_thread()
        with tempfile.TemporaryFile() as question:
            pickle.dump((bundle, code, weights), question)
            question.seek(0)
            self._process = subprocess.Popen(
                ["nice", "-n", "10", sys.executable, "-m", __name__],
                stdin=question,
                stdout=self._answer,
                stderr=subprocess.DEVNULL,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            )

    def result(self) -> Aim | None:
        """None until it is done."""
        if (status := self._process.poll()) is None:
            return None
        if status:
            raise Pc3Error(f"fitting a terminal value failed with status {status}")
        self._answer.seek(0)
        aim: Aim = pickle.load(self._answer)
        return aim

    def cancel(self) -> None:
        self._process.kill()
        self._process.wait()
        self._answer.close()


if __name__ == "__main__":
    model, goal, new_weights = pickle.load(sys.stdin.buffer)
    pickle.dump(make_aim(model, goal, new_weights), sys.stdout.buffer)
