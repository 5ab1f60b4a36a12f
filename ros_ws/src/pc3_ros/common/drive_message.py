"""The message that a drive takes: of any type, with each actuator's command in a named field."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from pc3.control.safety.limits import Hardware
from pc3.support.arrays import Floats
from pc3.support.errors import InputError
from pc3.support.field_path import JOINT_LISTS, joint_names, parse_path, read_path
from pc3_ros.common.topics import message_class, writer

# A field's type, in rclpy: `int16`, `double[9]`, `sequence<double>` or `sequence<pkg/A, 3>`.
FIELD_TYPE = re.compile(r"(sequence<)?([\w/]+)(?:<\d+>)?(?:\[(\d+)\])?.*")
NUMBERS: dict[str, np.dtype[Any]] = {
    "float": np.dtype("f4"),
    "double": np.dtype("f8"),
    **{name: np.dtype(name) for bits in (8, 16, 32, 64) for name in (f"int{bits}", f"uint{bits}")},
}


class _Slot(NamedTuple):
    """A field of `holder`, or an item of it if that is an array."""

    holder: Any
    key: str | int
    kind: str

    def set(self, value: Any) -> None:
        if isinstance(self.key, str):
            setattr(self.holder, self.key, value)
        else:
            self.holder[self.key] = value


class DriveMessage:
    """Laid out as the hardware file says, which is checked here against the message's type."""

    def __init__(self, hardware: Hardware) -> None:
        package, name = hardware.message.split("/")[0], hardware.message.split("/")[-1]
        self.type_name = f"{package}/msg/{name}"
        try:
            self.type = message_class(self.type_name)
        except (ImportError, AttributeError):
            advice = "check its name, and source the workspace that has it"
            raise InputError(f"the message type {self.type_name} is not found: {advice}") from None
        self._message = self.type()
        bare = self._message.get_fields_and_field_types().get("data") in NUMBERS
        drives = list(hardware.actuators.values())
        self._paths = [d.field or ("data" if bare else f"data[{i}]") for i, d in enumerate(drives)]
        if len(set(paths := [*self._paths, *hardware.constants])) < len(paths):
            raise InputError(f"each actuator needs a `field` of {self.type_name} to itself")
        self._slots = [self._find(path) for path in self._paths]
        self._scales = np.array([drive.scale for drive in drives])
        for path, slot, drive in zip(self._paths, self._slots, drives, strict=True):
            self._check_fits(path, slot, drive.scale * drive.low, drive.scale * drive.high)
        for path, value in hardware.constants.items():
            self._set_constant(path, value)
        # A trajectory's stamp is when it starts, and zero means at once.
        self._stamped = hasattr(self._message, "header") and not hasattr(self._message, "points")
        self._safe, self._size = hardware.safe, np.size(getattr(self._message, "data", 0))
        self._at_rest = self._numbers(self.write(self._safe))

    def write(self, action: Floats, now: Callable[[], int] = int) -> Any:
        """The one message, filled in again. `now` gives its stamp, if it has one."""
        for slot, value in zip(self._slots, (action * self._scales).tolist(), strict=True):
            kind = NUMBERS[slot.kind]
            slot.set(float(kind.type(value)) if kind.kind == "f" else round(value))
        if self._stamped:
            self._message.header.stamp = writer.time(now())
        return self._message

    def read(self, message: Any) -> Floats:
        """The action in the actuators' units; NaN where the message is not laid out as ours.

        The safe value is exact, however the message has rounded it.
        """
        numbers = self._numbers(message)
        return self._safe if np.array_equal(numbers, self._at_rest) else numbers / self._scales

    def _numbers(self, message: Any) -> Floats:
        whole = np.size(getattr(message, "data", 0)) == self._size
        values = [read_path(message, path) if whole else None for path in self._paths]
        return np.array([np.nan if value is None else value[0] for value in values])

    def _find(self, path: str) -> _Slot:
        """Arrays grow to hold the item, and a named joint is added to the message's list."""
        slot, holder = _Slot(None, "", self.type_name), self._message
        for field, item in parse_path(path):
            fields = holder.get_fields_and_field_types() if "/" in slot.kind else {}
            if not (match := FIELD_TYPE.match(fields.get(field, ""))):
                valid = ", ".join(fields) or "none"
                raise self._error(path, f"there is no field {field}; there are {valid}")
            grows, kind, length = match.groups()
            if (item is None) == bool(grows or length):
                problem = f"is an array: name an item, as in {field}[0]"
                raise self._error(path, f"{field} {problem if item is None else 'is no array'}")
            holder, slot = getattr(holder, field), _Slot(holder, field, kind)
            if item is not None:
                index = item if isinstance(item, int) else self._joint(path, item)
                if length and index >= int(length):
                    raise self._error(path, f"{field} has only {length} items")
                while len(holder) <= index:
                    holder.append(_blank(kind))
                holder, slot = holder[index], _Slot(holder, index, kind)
        return slot

    def _joint(self, path: str, name: str) -> int:
        if not any(isinstance(getattr(self._message, field, 0), list) for field in JOINT_LISTS):
            raise self._error(path, f"it has no list of joints for {name}; give a number")
        if name not in (names := joint_names(self._message)):
            names.append(name)
        return names.index(name)

    def _check_fits(self, path: str, slot: _Slot, *values: float) -> None:
        if (kind := NUMBERS.get(slot.kind)) is None:
            raise self._error(path, f"it is a {slot.kind}, not a number")
        span: Any = np.finfo(kind) if kind.kind == "f" else np.iinfo(kind)
        for value in values:
            if not float(span.min) <= round(value) <= float(span.max):
                raise self._error(path, f"a {slot.kind} cannot hold {value:g}")
        if kind.kind != "f" and len(values) > 1 and np.ptp(values) < 10:
            raise self._error(path, f"a whole number is too coarse for {values}: raise `scale`")

    def _set_constant(self, path: str, value: float | str) -> None:
        slot = self._find(path)
        if slot.kind in NUMBERS and not isinstance(value, str):
            self._check_fits(path, slot, value)
            value = float(value) if NUMBERS[slot.kind].kind == "f" else round(value)
        elif "/" in slot.kind or type(value) is not type(_blank(slot.kind)):
            raise self._error(path, f"it is a {slot.kind}, so cannot be {value!r:.40}")
        slot.set(value)

    def _error(self, path: str, problem: str) -> InputError:
        return InputError(f"the hardware file's {path} of {self.type_name}: {problem}")


def _blank(kind: str) -> Any:
    if "/" in kind:
        return message_class(kind.replace("/", "/msg/"))()
    return {"string": "", "wstring": "", "boolean": False, "octet": b"\0"}.get(kind, 0)
