"""A bag as the signals of a control loop, whoever recorded it."""

import math
import os
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from pc3 import messages, names
from pc3.bags.bag import Bag
from pc3.bags.types import IMAGES, NUMBERS
from pc3.control.settings import Settings
from pc3.control.signals import Command, Latent, Plan
from pc3.support.arrays import Image
from pc3.support.errors import InputError


class Frame(NamedTuple):
    number: int  # from 0, in the bag's order
    stamp: int  # its own, or its time of logging if that is zero
    message: Any
    picture: Callable[[], Image | None]  # decodes it; None if it is corrupt


class Complaint(NamedTuple):
    """A node's error, from the diagnostics."""

    node: str
    message: str


Signal = Frame | Latent | Plan | Command | Settings | Complaint


class Recording:
    def __init__(
        self,
        path: str | os.PathLike[str],
        image_topic: str | None = None,
        command_topic: str | None = None,
    ) -> None:
        self.bag = bag = Bag(path)
        try:
            own = (names.DEBUG_IMAGE, names.GOAL)
            cameras = [t for t, kind in bag.types.items() if kind in IMAGES and not t.endswith(own)]
            image_topic = self._choose("image", image_topic, cameras, cameras)
            if image_topic is None:
                raise InputError(f"{bag.path} has no image topic, only {_listed(bag.types)}")
            applied = [topic for topic in bag.types if topic.endswith(f"/{names.APPLIED}")]
            plain = [topic for topic, kind in bag.types.items() if kind in NUMBERS]
            chosen = self._choose("command", command_topic, applied or plain, applied + plain)
        except InputError:
            bag.close()
            raise
        self.image_topic, self.command_topic = image_topic, chosen
        self.frames = bag.counts[image_topic]
        self._patience: float = min(5, self.frames)
        self._readers: dict[str, Callable[[Any], Signal]] = {}
        self.stamped = chosen in applied  # whether commands carry their own times
        if chosen is not None and self.stamped:
            namespace = chosen.removesuffix(names.APPLIED)
            self._readers = {
                chosen: messages.read_command,
                namespace + names.LATENT: messages.read_latent,
                namespace + names.PLAN: messages.read_plan,
                namespace + names.SETTINGS: messages.read_settings,
            }
        self._settings_topics = {t for t in self._readers if t.endswith(names.SETTINGS)}
        # Whether it has all that is needed to recompute each stage.
        self.traceable = bool(self._readers) and self._readers.keys() <= bag.types.keys()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.bag.close()

    def settings(self) -> dict[str, Settings]:
        """The first that each node published, by its role."""
        found: dict[str, Settings] = {}
        for _, _, message in self.bag.read(self._settings_topics & self.bag.types.keys()):
            settings = messages.read_settings(message)
            found.setdefault(settings.role, settings)
            if len(found) == 3:
                break
        return found

    def signals(self, complaints: bool = False) -> Iterator[tuple[int, Signal]]:
        """Each with its time of logging. A bare number is taken to answer the frame before it."""
        health = [
            t for t, kind in self.bag.types.items() if complaints and "DiagnosticArray" in kind
        ]
        frame, seen, answered = Frame(-1, 0, None, lambda: None), 0, False
        topics = {self.image_topic, self.command_topic or "", *self._readers, *health}
        for topic, time, message in self.bag.read(topics):
            if topic == self.image_topic:
                frame, seen, answered = self._frame(frame.number + 1, time, message), time, False
                yield time, frame
            elif topic in self._readers:
                try:
                    yield time, self._readers[topic](message)
                except InputError as error:
                    self.bag.note(f"{topic}: {error}")
            elif topic in health:
                for status in message.status:
                    if status.level == status.ERROR:
                        yield time, Complaint(status.name, status.message)
            elif frame.number >= 0:
                stamp, latent = (frame.stamp + time - seen, None) if answered else [frame.stamp] * 2
                answered = True
                yield time, Command(stamp, np.array(message.data, float, ndmin=1), latent, None, "")

    def only_frames(self) -> Iterator[Frame]:
        """Quicker than `signals`."""
        for number, (_, time, message) in enumerate(self.bag.read({self.image_topic})):
            yield self._frame(number, time, message)

    def _frame(self, number: int, time: int, message: Any) -> Frame:
        stamp = messages.read_time(message.header.stamp) or time
        return Frame(number, stamp, message, partial(self._decode, number, message))

    def _decode(self, number: int, message: Any) -> Image | None:
        """A camera sends a bad frame now and then, but if none is good the topic is wrong."""
        try:
            picture = messages.read_image(message)[0]
        except InputError as error:
            self._patience -= 1
            if self._patience <= 0:
                raise InputError(f"{self.image_topic}: {error}") from None
            self.bag.note(f"frame {number} is skipped: {error}")
            return None
        self._patience = math.inf
        return picture

    def _choose(
        self, role: str, given: str | None, likely: list[str], possible: list[str]
    ) -> str | None:
        if given is not None:
            for topic in possible:
                if f"/{given.strip('/')}" in (
                    f"/{topic.strip('/')}",
                    topic.removeprefix(names.RECORDED),
                ):
                    return topic
            valid = _listed(possible) or "none"
            raise InputError(f"{self.bag.path} has no {role} topic {given}; it has {valid}")
        if len(likely) > 1:
            choices = f"choose with --{role}-topic from {_listed(likely)}"
            raise InputError(f"{self.bag.path} has several {role} topics: {choices}")
        return likely[0] if likely else None


def _listed(topics: Any) -> str:
    return ", ".join(sorted(topics)[:30])
