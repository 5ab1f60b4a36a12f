"""What a bag of ours carries, and what JPEG frames leave to check."""

import json
import shutil
from contextlib import closing
from dataclasses import replace

import pytest

from pc3 import InputError, messages
from pc3.analysis.evaluate import episode
from pc3.bags.compression import RunCompressor
from pc3.bags.recording_controller import RecordingController
from pc3.bags.types import IMAGES, serialise, typestore, writer
from pc3.bags.writer import FILE
from pc3.bundle.bundle import Bundle, read_files
from pc3.sim.rig_file import load_rig
from pc3.support.files import shipped
from pc3.testing import assert_replays

FRAMES = 40


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    """With JPEG frames, and of a model that has since been replaced."""
    folder = tmp_path_factory.mktemp("own")
    model = shutil.copytree(shipped("models") / "cartpole", folder / "my model")
    controller = RecordingController(Bundle.load(model), backend="compiled")
    with (
        closing(load_rig("cartpole").open()) as plant,
        controller.recording(folder / "bag", str(model), jpeg=True),
    ):
        list(episode(plant, controller, 0, FRAMES * plant.period))
    Bundle.load("hobby").save(model, overwrite=True)
    return folder / "bag"


def test_a_bag_a_tenth_of_the_size_is_checked_with_the_model_that_it_carries(bag):
    assert (bag / FILE).stat().st_size < FRAMES * 320 * 240 * 3 / 10
    for path in bag, bag / FILE:
        result = assert_replays(path)
        assert (result.model, result.model_changed) == (str(bag / "model"), False)
    assert (result.lossy, result.checked["planner"], result.max_difference) == (FRAMES, FRAMES, 0)
    assert "only coarsely" in result.describe()


def test_jpeg_frames_still_catch_an_encoder_that_is_wrong(bag, bundle, tmp_path):
    view = bundle.manifest.view
    x, y, width, height = view.crop
    moved = view.model_copy(update={"crop": (x, y - 8, width, height)})
    wrong = replace(bundle, manifest=bundle.manifest.model_copy(update={"view": moved}))
    wrong.save(tmp_path / "wrong")
    with pytest.raises(AssertionError, match=r"encoder stage: .* are not reproduced"):
        assert_replays(bag, tmp_path / "wrong")


def test_another_model_beside_a_bare_file_is_not_taken(stored_bag, tmp_path):
    shutil.copytree(shipped("models") / "hobby", tmp_path / "model")
    assert assert_replays(shutil.copy(stored_bag("pendulum"), tmp_path)).model == "pendulum"


def test_a_jpeg_is_matched_to_a_latent_that_names_its_frame_by_fingerprint(entries, write_bag):
    smaller, changed, prints = RunCompressor(), [], {}
    first = next(i for i, entry in enumerate(entries) if entry.kind in IMAGES)
    for entry in entries[: first + 150]:
        message = typestore().deserialize_cdr(entry.data, entry.kind)
        if entry.kind in IMAGES:
            prints[messages.read_time(message.header.stamp)] = messages.fingerprint(message)
            message.header.stamp = writer.time(0)
            entry = smaller(entry._replace(data=serialise(message)))
        elif entry.topic.endswith("/latent"):
            latent = messages.read_latent(message)
            named = writer.latent(latent._replace(frame=prints[latent.stamp]))
            entry = entry._replace(data=serialise(named))
        changed.append(entry)
    assert assert_replays(write_bag(changed)).checked["encoder"] >= len(prints) - 3 > 10


def test_only_the_model_that_ran_and_only_its_own_files_are_copied(bundle, bundle_folder):
    (bundle_folder / "notes.txt").touch()
    files = read_files(str(bundle_folder), bundle.manifest.digest)
    assert files.keys() == {"manifest.json", *bundle.manifest.files}
    with pytest.raises(InputError, match="no longer the model"):
        read_files("hobby", bundle.manifest.digest)
    outside = bundle.manifest.model_copy(update={"files": {"../secret": "0"}})
    (bundle_folder / "manifest.json").write_text(json.dumps(outside.model_dump()))
    with pytest.raises(InputError, match="not in its folder"):
        read_files(str(bundle_folder), outside.digest)
