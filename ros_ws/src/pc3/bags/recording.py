"""A bag as the signals of a control loop, whoever recorded it."""

import math
import os
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from rosbags.typesys import TypesysError

from pc3 import messages, names
from pc3.bags.bag import Bag
from pc3.bags.command_topic import find_fields, likely_commands, read_action, split_fields
from pc3.bags.roles import role_of
from pc3.bags.types import CLOCK, IMAGES, VIDEOS
from pc3.control.settings import Settings
from pc3.control.signals import Command, Latent, Plan
from pc3.support.arrays import Floats, Image
from pc3.support.errors import InputError, explain_missing_extra
from pc3.vision.decode import BitDepth, video_codec

if TYPE_CHECKING:
    from pc3.vision.video_stream import VideoStream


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
    """`command_topic` may go on to name fields, as in `/cmd_vel.linear.x,angular.z`."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        image_topic: str | None = None,
        command_topic: str | None = None,
    ) -> None:
        named, self._fields = split_fields(command_topic) if command_topic else (None, [])
        self.bag = bag = Bag(path)
        ros = {topic: kind for topic, kind in bag.types.items() if " " not in kind}
        self.others = {topic: kind for topic, kind in ros.items() if kind not in (*IMAGES, *VIDEOS)}
        try:
            own = (names.DEBUG_IMAGE, names.GOAL)
            cameras = [topic for topic in ros if not (topic in self.others or topic.endswith(own))]
            image_topic = self._choose("image", image_topic, cameras, cameras)
            if image_topic is None:
                found = (t if t in ros else f"{t} ({kind})" for t, kind in bag.types.items())
                raise InputError(f"{bag.path} has no image topic, only {listed(found)}")
            chosen = self._choose("command", named, likely_commands(self.others), [*self.others])
        except InputError:
            bag.close()
            raise
        self.image_topic, self.command_topic = image_topic, chosen
        self.frames = bag.counts[image_topic]  # of a video, a few may give no picture
        self.bit_depth = BitDepth()
        self._patience: float = min(5, self.frames)
        self._readers: dict[str, Callable[[Any], Signal]] = {}
        self.stamped = (chosen or "").endswith(f"/{names.APPLIED}")  # as PC3 stamps its commands
        # Whether neither the user nor its name says that this topic is the command.
        self.unconfirmed = not (named or self.stamped or role_of(chosen or "") == "command")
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

    @cached_property
    def command_fields(self) -> list[str]:
        """The paths of the command's numbers in its messages."""
        if self._fields or self.stamped:
            return self._fields or ["effort"]
        topic = self.command_topic or ""
        return find_fields(topic, (message for _, _, message in self._messages({topic})))

    def signals(self, complaints: bool = False) -> Iterator[tuple[int, Signal]]:
        """Each with its time of logging. Another program's command answers the frame before it."""
        health = [
            t for t, kind in self.bag.types.items() if complaints and "DiagnosticArray" in kind
        ]
        frame, seen, answered = None, 0, False
        topics = {self.image_topic, self.command_topic or "", *self._readers, *health}
        for topic, time, message in self._read(topics):
            if topic == self.image_topic:
                frame, seen, answered = message, time, False
                yield time, message
            elif topic in self._readers:
                try:
                    yield time, self._readers[topic](message)
                except InputError as error:
                    self.bag.note(f"{topic}: {error}")
            elif topic in health:
                for status in message.status:
                    if status.level == status.ERROR:
                        yield time, Complaint(status.name, status.message)
            elif frame and (action := read_action(topic, message, self.command_fields)) is not None:
                stamp, latent = (frame.stamp + time - seen, None) if answered else [frame.stamp] * 2
                answered = True
                yield time, Command(stamp, action, latent, None, "")

    def only_frames(self) -> Iterator[Frame]:
        """Quicker than `signals`."""
        return (frame for _, frame in self.logged_frames())

    def logged_frames(self) -> Iterator[tuple[int, Frame]]:
        """Each with its time of logging, in the order in which they were written."""
        return ((time, frame) for _, time, frame in self._read({self.image_topic}))

    def logged_commands(self) -> Iterator[tuple[int, int, Floats]]:
        """Likewise: the time of logging, the stamp or 0, and the numbers."""
        fields = self.command_fields
        for topic, time, message in self._messages({self.command_topic or ""}):
            if (action := read_action(topic, message, fields)) is not None:
                yield time, messages.read_stamp(message), action

    def logged_ticks(self) -> Iterator[tuple[int, int]]:
        """Likewise: the time of logging and a simulator's, if the bag has its clock."""
        clocks = sorted((topic for topic, kind in self.others.items() if kind == CLOCK), key=len)
        for _, time, message in self.bag.read(clocks[:1]) if clocks else ():
            yield time, messages.read_time(message.clock)

    def _messages(self, topics: set[str]) -> Iterator[tuple[str, int, Any]]:
        try:
            yield from self.bag.read(topics)
        except (TypesysError, KeyError):
            kind = self.bag.types.get(self.command_topic or "")
            raise InputError(
                f"{self.bag.path} has no usable definition of {kind}, the type of "
                f"{self.command_topic}: record with ROS 2 Iron or later"
            ) from None

    def _read(self, topics: set[str]) -> Iterator[tuple[str, int, Any]]:
        """As `Bag.read`, with a `Frame` for each picture that the camera's messages make."""
        number = 0
        for topic, time, message, picture in self._with_pictures(topics):
            if picture:
                stamp, decode = messages.read_stamp(message), partial(self._decode, number, picture)
                message, number = Frame(number, stamp or time, message, decode), number + 1
            yield topic, time, message

    def _with_pictures(
        self, topics: set[str]
    ) -> Iterator[tuple[str, int, Any, Callable[[], Image] | None]]:
        video: VideoStream[tuple[str, int, Any]] | None = None
        for entry in self._messages(topics):
            topic, _, message = entry
            if topic != self.image_topic:
                yield *entry, None
            elif video := video or self._open_video(message):
                yield from (
                    (*tag, picture) for tag, picture in video.feed(bytes(message.data), entry)
                )
            else:
                yield *entry, partial(self._read_image, message)
        if video:
            yield from ((*tag, picture) for tag, picture in video.finish())
            if not video.pictures:
                why = "it has no key frame, or is not of the codec that it names"
                raise InputError(f"{self.image_topic}: none of the video can be decoded: {why}")
            if lost := video.packets - video.pictures:
                self.bag.note(f"{self.image_topic}: {lost} packets of the video give no picture")

    def _open_video(self, message: Any) -> "VideoStream[Any] | None":
        label = getattr(message, "format", None) or getattr(message, "encoding", "")
        if codec := video_codec(message.data, label):
            with explain_missing_extra():
                from pc3.vision.video_stream import VideoStream
            return VideoStream(codec)
        if self.bag.types[self.image_topic] in VIDEOS:
            valid = "H.264 or H.265 in Annex B form, VP9 or AV1"
            raise InputError(f"{self.image_topic}: its {label!r:.40} video is not {valid}")
        return None

    def _read_image(self, message: Any) -> Image:
        return messages.read_image(message, self.bit_depth)[0]

    def _decode(self, number: int, decode: Callable[[], Image]) -> Image | None:
        """A camera sends a bad frame now and then, but if none is good the topic is wrong."""
        try:
            picture = decode()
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
            valid = listed(possible) or "none"
            raise InputError(f"{self.bag.path} has no {role} topic {given}; it has {valid}")
        if len(likely) > 1:
            choices = f"choose with --{role}-topic from {listed(likely)}"
            raise InputError(f"{self.bag.path} has several {role} topics: {choices}")
        return likely[0] if likely else None


def listed(topics: Iterable[str]) -> str:
    """For a message: the first few, in order."""
    return ", ".join(sorted(topics)[:30])
