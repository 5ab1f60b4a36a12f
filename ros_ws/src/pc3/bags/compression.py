"""Keeping a recording small, by storing its frames as JPEG."""

import json
import re
from typing import Any

from rosbags.serde import SerdeError

from pc3 import messages, names
from pc3.bags.entries import entry, own_entry
from pc3.bags.types import typestore, writer
from pc3.bags.writer import Entry
from pc3.support.arrays import Image
from pc3.support.errors import InputError
from pc3.vision.decode import to_jpeg

BUDGET = 1_000_000  # bytes a second, in a bag for training
SHARE = 1 / 14  # of a raw frame, in a bag of a run: a tenth, with the other messages
QUALITY = 60, 92
ORIGINAL = re.compile(r'\{"original": (\d{1,10})\}')


class _Jpeg:
    """The quality falls until the frames fit their room, and rises again if it can."""

    _quality = QUALITY[1]

    def _encode(self, frame: Image, room: float) -> bytes:
        data = to_jpeg(frame, self._quality)
        step = 1 if len(data) < room else -1
        self._quality = min(max(self._quality + step, QUALITY[0]), QUALITY[1])
        return data


class FrameCompressor(_Jpeg):
    """For a bag to train on. Frames that fit the budget as they are stay raw."""

    def __init__(self, period: float) -> None:
        self._room = BUDGET * period

    def __call__(self, frame: Image, stamp: int, logged: int) -> Entry:
        if frame.nbytes <= self._room and frame.shape[2:] == (3,):
            return own_entry(names.IMAGE, logged, writer.image(frame, stamp))
        message = writer.image(self._encode(frame, self._room), stamp)
        return own_entry(f"{names.IMAGE}/compressed", logged, message)


class RunCompressor(_Jpeg):
    """For a bag of a run. Each JPEG names the raw frame that the encoder saw in its place."""

    def __call__(self, raw: Entry) -> Entry:
        try:
            original = typestore().deserialize_cdr(raw.data, raw.kind)
        except SerdeError as error:
            raise InputError(str(error)) from None
        frame, stamp = messages.read_image(original)
        message = writer.image(self._encode(frame, SHARE * len(raw.data)), stamp)
        message.header.frame_id = json.dumps({"original": messages.fingerprint(original)})
        return entry(f"{raw.topic}/compressed", raw.time, message)


def original_of(message: Any) -> int | None:
    """The fingerprint of the frame that this one is a lossy copy of, if it is one."""
    match = ORIGINAL.fullmatch(getattr(message, "header", message).frame_id)
    return int(match[1]) if match else None
