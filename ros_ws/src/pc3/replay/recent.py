"""Looking up a stream's last few signals by their stamps, in bounded memory."""

from collections import OrderedDict

RECENT = 512


class Recent[Value](OrderedDict[int | None, Value]):
    def keep(self, stamp: int, value: Value) -> None:
        self[stamp] = value
        self.move_to_end(stamp)
        if len(self) > RECENT:
            self.popitem(last=False)
