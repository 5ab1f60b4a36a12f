"""Goal pictures as cameras and editors save them."""

import numpy as np
import pytest
from PIL import Image

from pc3 import InputError
from pc3.plan.objective import SAME_GOAL, GoalReader
from pc3.vision.picture_file import read_picture


def turned(picture, path):
    exif = Image.Exif()
    exif[274] = 6  # the orientation
    picture.rotate(90, expand=True).save(path, exif=exif)


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("a photo é.JPG", lambda picture, path: picture.resize((1600, 1200)).save(path)),
        ("alpha.png", lambda picture, path: picture.convert("RGBA").save(path)),
        ("palette.png", lambda picture, path: picture.quantize(256).save(path)),
        ("turned.jpg", turned),
    ],
)
def test_gives_the_clean_picture_s_goal(bundle, tmp_path, name, save):
    save(Image.fromarray(bundle.goal), tmp_path / name)
    read = GoalReader(bundle)
    assert np.linalg.norm(read(read_picture(str(tmp_path / name))) - read(bundle.goal)) < SAME_GOAL


def test_a_grey_goal_for_a_colour_camera_is_named(bundle, tmp_path):
    Image.fromarray(bundle.goal).convert("L").save(tmp_path / "grey.jpg")
    with pytest.raises(InputError, match="is grey"):
        GoalReader(bundle)(read_picture(str(tmp_path / "grey.jpg")))
