"""A camera topic whose messages are packets of H.264, H.265, VP9 or AV1, decoded through PyAV."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import av
import numpy as np

from pc3.support.arrays import Image
from pc3.support.errors import InputError
from pc3.vision.decode import check_size

REORDERED = 64  # packets by which a picture may follow its own; the standards allow 16


class VideoStream[Tag]:
    """Each picture comes with its packet's tag, in the order of showing.

    A packet that cannot be decoded gives none, as do those before the first key frame.
    """

    def __init__(self, codec: str) -> None:
        self._decoder: Any = av.CodecContext.create(codec, "r")
        self._decoder.thread_count = 1  # more would hold pictures back
        self._tags: dict[int, Tag] = {}
        self.packets = self.pictures = 0

    def feed(self, data: bytes, tag: Tag) -> Iterator[tuple[Tag, Callable[[], Image]]]:
        """The pictures that this packet completes. Each is converted to RGB when it is called."""
        self.packets += 1
        self._tags[self.packets] = tag
        self._tags.pop(self.packets - REORDERED, None)
        if data:  # an empty packet would end the stream
            packet = av.Packet(data)
            packet.pts = self.packets
            yield from self._decode(packet)

    def finish(self) -> Iterator[tuple[Tag, Callable[[], Image]]]:
        """The pictures that were waiting for later ones."""
        return self._decode(None)

    def _decode(self, packet: Any) -> Iterator[tuple[Tag, Callable[[], Image]]]:
        try:
            frames = self._decoder.decode(packet)
        except av.FFmpegError:
            return
        for frame in frames:
            if frame.pts in self._tags:
                self.pictures += 1
                yield self._tags.pop(frame.pts), partial(_picture, frame)


def _picture(frame: Any) -> Image:
    check_size(frame.width, frame.height)
    if frame.is_corrupt:
        raise InputError("a packet of the video is damaged or missing")
    return np.ascontiguousarray(frame.to_ndarray(format="rgb24"))
