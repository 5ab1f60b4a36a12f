import pytest

from pc3 import InputError
from pc3.bundle.manifest import Actuator, Limits, Loop
from pc3.control.safety.limits import Hardware, load_hardware
from pc3.support.files import shipped

TEXT = (shipped("config") / "hardware.yaml").read_text()


@pytest.fixture
def load(tmp_path, bundle):
    def load_(old, new):
        assert old in TEXT
        (tmp_path / "é 1.yaml").write_bytes(TEXT.replace(old, new).encode())
        return load_hardware(tmp_path / "é 1.yaml", bundle.manifest)

    return load_


@pytest.mark.parametrize(
    "change", [("\n", "\r\n"), ("# A hard", "\ufeff# A"), ("1000", "1e3"), ("force", "effort")]
)
def test_the_file_as_people_type_it(load, change):
    assert load(*change) == Hardware.load(shipped("config") / "hardware.yaml")


def test_the_narrower_limits_hold(load, bundle):
    (belt,) = load("low: -10, high: 10", "low: -6, high: 50").limit(bundle.manifest).actuators
    assert (belt.low, belt.high, belt.reach) == (-6, 10, 10)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("kind: force", "kind: position", "a position command has no safe value"),
        ("unit: N", "unit: rad", "belt is a force, but rad is a position"),
        ("force, unit: N", "voltage, unit: V", r"has belt \(V\), but the model drives belt \(N\)"),
        ("kind: force, ", "", "kind: Field required"),
        ("safe: 0", "safe: 11", r"safe \(11\) is outside"),
        ("safe: 0", "safe: .nan", "finite"),
        ("safe: 0", "safe: on", "safe: .*number"),
        ("slew", "slw", "unknown key 'slw'; expected slew"),
        ("# delay: 0.03 ", "delay: 60 ", "delay: .*0.5"),
        ("high: 10", "high: 10, high: 20", "high is set twice"),
    ],
)
def test_a_mistake_is_named(load, old, new, message):
    with pytest.raises(InputError, match=message):
        load(old, new)


@pytest.mark.parametrize(
    ("trained", "extra", "message"),
    [
        (10, "", None),
        (255, "", r"belt takes \[-10, 10\] N, but .* bare numbers of up to 255"),
        (1, "", "add `trained_limit: 1`"),
        (20, ", trained_limit: 20", None),
        (255, ", trained_limit: 20", "has trained_limit 20, but the model's is 255"),
    ],
)
def test_a_model_from_bare_numbers_must_be_on_the_files_scale(tmp_path, trained, extra, message):
    model = Loop(period=0.02, actuators=[Actuator.of("0", Limits(low=-trained, high=trained))])
    (path := tmp_path / "rig.yaml").write_text(TEXT.replace("slew: 1000", "slew: 1000" + extra))
    if message:
        with pytest.raises(InputError, match=message):
            load_hardware(path, model)
    else:
        assert load_hardware(path, model).limit(model).actuators[0].high == 10
