import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pc3 import InputError
from pc3.training.data.command_log import read_command_log


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("log") / "run é.csv"

    def read(text, *columns, **options):
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_command_log(path, columns, **options)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "time,u\n7,1.5\n7.02,-2\n7.04,0",
        '\ufeff"Time (s)","Motor cmd",angle\r\n0,1.5,9\r\n\r\n,,\r\n.02,-2e0,9\r\n0.04,+0,9\r\n',
        "Time trial, run 2\nsep=;\nTime [ms];PWM;\n10;1,5;\n30;\u22122;\n50;0;",
        "# t\tcommand\nms\tV\n0\t1.5\n# a note\n20\t-2\nt\tcommand\n30\t\n40\t0\n60",
        "  t   torque\n0.00   1.5\n0.02  -2.0 \n0.04   0.0\n",
        "%time,field.data\n1750000000000000000,1.5\n1750000000020000000,-2\n1750000000040000000,0",
        "stamp,u\n2024-12-31 23:59:59.98,1.5\n2025-01-01T00:00:00Z,-2\n2025-01-01 00:00:00.02,0",
        "time,u\n9:59:59.99,1.5\n10:00:00.01,-2\n10:00:00.03,0",
        "micros,u\n40000,0\n20000,-2\n0,1.5",
        "t (\xb5s),u\n0,1.5\n20000,-2\n40000,0".encode("cp1252"),
    ],
)
def test_each_way_of_saving_it_gives_the_same_numbers(read, text):
    log = read(text)
    assert log.times == pytest.approx([0, 0.02, 0.04], abs=1e-6)
    assert log.actions.tolist() == [[1.5], [-2], [0]]


def test_columns_are_chosen_by_name(read):
    log = read("Zeit,a,tau_1,b\n0,1,2,3\n0.1,4,5,6", "B", "tau 1", time_column="zeit")
    assert (log.columns, log.actions.tolist()) == (["b", "tau_1"], [[3, 2], [6, 5]])
    assert read("t,x\n0,1\n0.1,2").unconfirmed and not log.unconfirmed


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "no line names its columns"),
        ("0,1\n1,2", "no line names its columns"),
        ("a,b\n0,1", "choose with --time-column from a, b"),
        ("time,host_time,u\n0,0,1", "several times"),
        ("time,angle\n0,1\n0.1,2", "name the commands with --command-column, from angle"),
        ("time,tau1,tau2\n0,1,2", "--command-column, from tau1, tau2"),
        ("time,u\n0,1\n20,2\n40,3", "rises by 20 a row: put its unit in its name"),
        ("time,u\n1.7E+09,1\n1.7E+09,2", "save it with more digits"),
        ("time,u\n0,1\n0.2,2\n0.1,3", "line 4: the time goes back"),
        ("time,u\n0,1\n#REF!,2", "line 3: time is '#REF!'"),
        ("time,u\n0,1\n0.1,inf", "line 3: u is 'inf', which is not a number"),
        ("time,u\n0,1,5", "line 2 has 3 cells"),
        ('time,u\n0,1\n0.1,"1,234"', "line 3: u is '1,234', which may be either"),
        ("time;u\n0;900\n0,1;1.500", "use one decimal mark"),
        ("time,u\n0,1".encode("utf-16"), "not text in UTF-8"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(read, text, words):
    with pytest.raises(InputError, match=words):
        read(text)


@given(st.lists(st.floats(-1e9, 1e9), min_size=2), st.sampled_from(",;\t| "))
def test_numbers_come_back_as_they_were_written(read, values, delimiter):
    rows = [("time", "u"), *((str(i / 50), repr(value)) for i, value in enumerate(values))]
    assert read("\n".join(map(delimiter.join, rows))).actions.ravel().tolist() == values


@given(st.lists(st.sampled_from([*'01,;."\n\r#:-e \0', "time", "0.1,1\n", "9e999", "٣"])))
def test_any_text_gives_finite_numbers_or_a_message(read, parts):
    try:
        log = read("time,u\n" + "".join(parts))
    except InputError as error:
        assert "run é.csv: " in str(error)
    else:
        assert np.isfinite(log.actions).all() and log.times.shape == (len(log.actions),)
