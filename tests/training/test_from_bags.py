"""Training on what another recorder wrote: bare numbers at their own rate, and a camera's clock."""

import tracemalloc
from contextlib import ExitStack, chdir, closing
from dataclasses import replace

import numpy as np
import pytest

from pc3.analysis.evaluate import episode
from pc3.bags.entries import entry
from pc3.bags.types import typestore, writer
from pc3.bags.writer import BagWriter
from pc3.bundle.bundle import Bundle
from pc3.collect.excitation import pushes
from pc3.control.controller import Controller
from pc3.plan.objective import GoalReader
from pc3.sim.physics import Physics
from pc3.sim.rig_file import load_rig
from pc3.support.errors import InputError
from pc3.training.config import Recipe
from pc3.training.data import dataset
from pc3.training.data.bags import Bags
from pc3.training.data.runs import open_runs
from pc3.training.lesson import Lesson
from pc3.training.pipeline import train_on_bags
from pc3_cli.main import main

SHORT = Recipe(encoder_steps=200, dynamics_steps=1200, attempts=1)
LIMIT, DELAY, EPOCH = 0.33, 0.05, 1_700_000_000 * 10**9


@pytest.fixture(scope="module")
def rig(rig_file):
    camera, disturbances = {"width": 160, "height": 120}, {"delay": DELAY, "lost_frames": 0.01}
    changes = {"camera": camera, "disturbances": disturbances, "success": {"until": 8}}
    return load_rig(rig_file("pendulum", rate=25, **changes))


def foreign_bag(rig, path, seconds, seed, stamp=lambda time: time - 7 * 10**8, strength=1):
    """Commands come every 30 ms and frames every 40, and both are logged with some jitter."""
    rng, number = np.random.default_rng(seed), typestore().types["std_msgs/msg/Float64"]
    source = pushes(np.array([[-1], [1]]), 0.03, rng)
    with closing(rig.open()) as plant, closing(BagWriter(path)) as bag:
        for tick in range(100 * seconds):
            time = EPOCH + tick * 10**7
            if tick % 3 == 0:
                action = strength * LIMIT * next(source)
                bag.write(entry("torque", time, number(data=action[0])))
            if tick % 4 == 0 and not 1000 < tick < 1200 and (frame := plant.capture()) is not None:
                late = int(rng.uniform(0, 2e6))
                bag.write(entry("usb/image", time + late, writer.image(frame, stamp(time))))
            plant.advance(action, 0.01)
    return path


@pytest.fixture(scope="module")
def lesson(rig, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bags")
    bags = [
        foreign_bag(rig, folder / "offset stamps", 70, 0),
        foreign_bag(rig, folder / "no stamps", 70, 1, stamp=lambda time: 0),
    ]
    with closing(rig.open()) as plant:
        return Lesson(bags, plant.held_up(0), [LIMIT], recipe=SHORT)


@pytest.fixture(scope="module")
def trained(lesson, tmp_path_factory):
    out = tmp_path_factory.mktemp("trained") / "model"
    train_on_bags(lesson, out)
    return Bundle.load(out)


def test_it_finds_the_rate_the_delay_and_the_size(trained):
    manifest = trained.manifest
    assert (manifest.period, manifest.latent.code_size) == (0.04, 2)
    assert manifest.delay == pytest.approx(DELAY, abs=0.008)
    assert Controller(trained).estimator.delay == round(manifest.delay * 1e9)
    assert 125 < manifest.provenance.checks["seconds"] < 137


def test_the_goal_is_upright_although_its_picture_is_not(rig, trained):
    read, codes = GoalReader(trained), []
    with closing(rig.open()) as plant:
        for angle in (angles := np.linspace(-5, 5, 41)):
            plant.data.qpos[0] = np.radians(angle)
            codes.append(read(plant.render()))
    assert abs(angles[np.linalg.norm(codes - read(), axis=1).argmin()]) <= 1.5


def test_training_on_keeps_the_encoder_and_needs_no_goal_or_limit(lesson, trained, tmp_path):
    brief = SHORT.model_copy(update={"dynamics_steps": 300, "terminal": "stage"})
    again = train_on_bags(Lesson(lesson.bags[:1], start=trained, recipe=brief), tmp_path / "again")
    assert again.encoder == trained.encoder
    assert again.dynamics != trained.dynamics
    losses = [b.manifest.provenance.losses["dynamics/prediction"] for b in (trained, again)]
    assert losses[1][0] < losses[0][0] / 2


def test_bags_that_cannot_teach_say_what_to_record(rig, lesson, trained, tmp_path):
    short = foreign_bag(rig, tmp_path / "short", 8, 2)
    weak = foreign_bag(rig, tmp_path / "weak", 45, 3, strength=0.1)
    lesson = replace(lesson, recipe=SHORT.model_copy(update={"dynamics_steps": 200}))
    for changes, words in [
        ({"bags": [short]}, "only 8 s of evenly spaced frames.*record 2 minutes more"),
        ({"bags": [weak]}, "reach only 0.033 of its limit of 0.33"),
        ({"bags": [weak], "limits": [0.033], "start": trained}, "never come near the goal"),
        ({"limits": []}, "give --action-limit"),
        ({"limits": [1, 2]}, "one for each of the 1 actuators"),
        ({"goal": None}, "needs --goal"),
        ({"goal": lesson.goal[::-1].copy()}, "does not show the bags' scene"),
        ({"goal": lesson.goal[:50]}, "the goal picture: the frame is 160x50"),
        ({"region": (100, 100, 100, 100)}, "does not fit the bags' frames"),
    ]:
        with pytest.raises(InputError, match=words):
            train_on_bags(replace(lesson, **changes), tmp_path / "model")
        assert not list(tmp_path.glob("model*"))


def test_more_video_takes_no_more_memory(lesson, trained, tmp_path):
    peaks = []
    for copies in 1, 3:
        with ExitStack() as stack:
            tracemalloc.start()
            source = Bags(open_runs(lesson.bags[:1] * copies, lesson.reading, stack), lesson)
            source.open(tmp_path)
            data = dataset.Dataset(source, trained.manifest.view, trained.reference)
            assert len(data.sight(trained.encoder).code) > 1500 * copies
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


def test_a_family_is_learned_from_one_folder_of_bags_for_each_variant(rig, trained, tmp_path):
    rigs = [rig.model_copy(update={"physics": Physics(gain={"motor": k})}) for k in (0.6, 1.1, 2)]
    for number, variant in enumerate(rigs):
        for part in range(1 + (not number)):
            foreign_bag(variant, tmp_path / f"rig{number}" / f"bag{part}", 25, number + 5 * part)
    trained.save(tmp_path / "start")
    (tmp_path / "r.yaml").write_text("{dynamics_steps: 600, policy_steps: 20, terminal: stage}")
    options = ["--from", "start", "--recipe", "r.yaml", "--out", "family", "--family"]
    with chdir(tmp_path):
        assert main(["train", "rig0", *options]) == 2
        assert main(["train", "rig0", "rig1", "rig2", *options]) == 0
    family = Bundle.load(tmp_path / "family")
    checks, codes = family.manifest.provenance.checks, np.array(family.manifest.family.codes[:3])
    assert checks["variants"] == 3
    assert checks["prediction_error"] < 0.8 * checks["blind_prediction_error"]
    controller = Controller(family)
    with closing(rigs[2].open()) as plant:
        for step, _ in enumerate(episode(plant, controller, 0, 3)):
            if not step:
                controller.probe()
    assert np.linalg.norm(codes - controller.task_code, axis=1).argmin() == 2
