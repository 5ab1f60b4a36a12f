import pytest
from hypothesis import given
from hypothesis import strategies as st

from pc3 import InputError
from pc3.control.safety.limits import Hardware
from pc3.support.files import shipped
from pc3.support.yaml_file import read_yaml

RIG = shipped("sim") / "cartpole.yaml"
HARDWARE = "actuators:\n  belt: {kind: force, unit: N, low: -10, high: 10}\n"


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("yaml") / "é 1.yaml"

    def save(text, encoding="utf-8"):
        path.write_bytes(text.encode(encoding))
        return path

    return save


@given(st.randoms(), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_pasted_spaces_and_dashes_read_as_plain_ones(saved, rng, encoding):
    others = {" ": [" ", "\xa0", "\u202f", "\u2009", " \u200b"], "-": "-\u2212\u2013"}
    text = "".join(rng.choice(others.get(c, c)) for c in RIG.read_text())
    assert read_yaml(saved(text, encoding)) == read_yaml(RIG)


def test_names_and_quoted_text_keep_their_characters(saved):
    text = "a: 9\u202fAM\u2013b.xml  # \u201cx\nb: '\xa0'\nc: \u201cN m\u201d"
    assert read_yaml(saved(text)) == {"a": "9\u202fAM\u2013b.xml", "b": "\xa0", "c": "N m"}


def test_a_file_that_ros_will_read_is_not_mended(saved):
    assert read_yaml(saved("a: 1  # 5\xa0%"), verbatim=True) == {"a": 1}
    with pytest.raises(InputError, match=r"line 2: retype the pasted character U\+00A0"):
        read_yaml(saved("a:\n  b:\xa01"), verbatim=True)


@pytest.mark.parametrize(
    ("text", "rate"), [("050", 50), ("5e1", 50), ("1_0", 10), ("29.97", 29.97)]
)
def test_numbers_are_decimal(saved, text, rate):
    assert Hardware.load(saved(f"{HARDWARE}rate: {text}")).rate == rate


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("# rate: 50\n", "only comments"),
        (HARDWARE + "rate: 2024-13-45", "rate: .*number.*not '2024-13-45'"),
        (HARDWARE + "rate: 1:30", "rate: .*number.*not '1:30'"),
        (HARDWARE + "rate: !!int ten", "line 3: .*'ten' is no int"),
        (HARDWARE + "# 5\xb0", "line 3: not UTF-8"),
    ],
    ids=range(6),
)
def test_the_true_cause_is_named(saved, text, message):
    with pytest.raises(InputError, match=message):
        Hardware.load(saved(text, "cp1252"))


WORDS = [*"\n :-[]{},?=~\xa0'\"\t\0", "rate: ", "<<: ", "&a ", "*a ", "0x_", "._", "9" * 5000]
TAGS = [f"!!{tag} " for tag in ("int", "float", "bool", "timestamp", "map", "set", "binary")]


@given(st.lists(st.sampled_from(WORDS + TAGS) | st.text(max_size=3), max_size=8))
def test_any_text_gives_one_line(saved, words):
    with pytest.raises(InputError) as caught:
        Hardware.load(saved("".join(words)))
    assert "é 1.yaml" in str(caught.value) and "\n" not in str(caught.value)
