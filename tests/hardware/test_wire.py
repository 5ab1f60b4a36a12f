from hypothesis import given
from hypothesis import strategies as st

from pc3.hardware import wire

FIELDS = st.lists(st.text("DSRe-+.0123456789", min_size=1, max_size=12), min_size=1, max_size=17)


def parse(data, size):
    parser = wire.Parser()
    return [frame for i in range(0, len(data), size) for frame in parser.feed(data[i : i + size])]


def test_the_documented_frames():
    assert wire.pack("S") == b"$S*2060efc3\n"
    assert parse(b"$S*2060efc3\r\n", 5) == [["S"]]


@given(st.lists(st.tuples(st.binary(max_size=600), FIELDS), max_size=5), st.integers(1, 700))
def test_every_frame_is_found_whatever_garbage_precedes_it(parts, size):
    stream = b"".join(garbage + wire.pack(*fields) for garbage, fields in parts)
    assert parse(stream, size) == [fields for _, fields in parts]


@given(FIELDS, st.data())
def test_a_frame_with_any_byte_changed_or_lost_is_dropped(fields, data):
    frame = bytearray(wire.pack(*fields))
    place = data.draw(st.integers(0, len(frame) - 2))
    frame[place : place + 1] = data.draw(
        st.binary(max_size=1).filter(lambda b: b != frame[place : place + 1])
    )
    assert parse(bytes(frame) + wire.pack("S"), 7) == [["S"]]


def test_endless_garbage_takes_no_memory():
    parser = wire.Parser()
    assert not any(parser.feed(b"x" * 1000) for _ in range(100))
    assert len(parser._pending) <= wire.LONGEST
