"""Changing the planner's goal and weights while it runs."""

from collections.abc import Callable
from typing import Any

from rcl_interfaces.msg import SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter
from sensor_msgs.msg import Image

from pc3 import names
from pc3.bundle.bundle import Bundle
from pc3.bundle.manifest import Weights
from pc3.messages import read_image
from pc3.plan.objective import Aim, GoalReader, check_aim, make_aim
from pc3.plan.refit import Refit
from pc3.support.arrays import Floats
from pc3.support.errors import InputError, Pc3Error
from pc3.vision.picture_file import read_picture
from pc3_ros.common.parameters import declare
from pc3_ros.common.timers import steady_timer
from pc3_ros.common.topics import EVERY

WEIGHT = "weights."


class Aiming:
    """`first` is the aim to start with. Later ones go to `adopt` once they are fitted."""

    def __init__(self, node: Node, bundle: Bundle, adopt: Callable[[Aim], None]) -> None:
        self._node, self._bundle, self._adopt = node, bundle, adopt
        self._read = GoalReader(bundle).goal
        goal = declare(
            node, "goal", "", "A picture of the goal; empty for the bundle's", fixed=False
        )
        weights = {
            name: declare(
                node, WEIGHT + name, float(value), f"The cost's weight on {name}", fixed=False
            )
            for name, value in bundle.manifest.weights.model_dump().items()
        }
        self._code, self._weights = (
            self._from_file(goal),
            Weights.parse(weights, "parameter weights"),
        )
        self.first = make_aim(bundle, self._code, self._weights)
        self._refit: Refit | None = None
        self.state = "in force"
        node.add_on_set_parameters_callback(self._on_parameters)
        node.create_subscription(Image, names.GOAL, self._on_picture, EVERY)
        steady_timer(node, 0.25, self._collect)

    def close(self) -> None:
        if self._refit:
            self._refit.cancel()
            self._refit = None

    def _from_file(self, name: Any) -> Floats:
        return self._read(read_picture(name) if name else None)

    def _on_parameters(self, parameters: "list[Parameter[Any]]") -> SetParametersResult:
        given = {parameter.name: parameter.value for parameter in parameters}
        changes = {k.removeprefix(WEIGHT): v for k, v in given.items() if k.startswith(WEIGHT)}
        if changes or "goal" in given:
            try:
                weights = Weights.parse(self._weights.model_dump() | changes, "weights")
                self._start(
                    self._from_file(given["goal"]) if "goal" in given else self._code, weights
                )
            except InputError as error:
                return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _on_picture(self, message: Image) -> None:
        try:
            self._start(self._read(read_image(message)[0]), self._weights)
        except InputError as error:
            self._refuse(error)

    def _start(self, code: Floats, weights: Weights) -> None:
        check_aim(self._bundle, code, weights)
        self.close()
        self._code, self._weights, self.state = code, weights, "fitting"
        self._refit = Refit(self._bundle, code, weights)

    def _collect(self) -> None:
        try:
            if self._refit and (aim := self._refit.result()):
                self.close()
                self._adopt(aim)
                self.state = "in force"
        except Pc3Error as error:
            self.close()
            self._refuse(error)

    def _refuse(self, error: Pc3Error) -> None:
        self.state = f"unchanged: {error}"
        self._node.get_logger().error(f"the aim is {self.state}")
