"""What pyproject.toml cannot say: the ament files, and the folders mapped to data packages."""

from glob import glob

from setuptools import find_packages, setup

SOURCE = "ros_ws/src"

setup(
    packages=[*find_packages(SOURCE), "pc3_models", "pc3_sim"],
    package_dir={
        **{name: f"{SOURCE}/{name}" for name in ("pc3", "pc3_ros", "pc3_cli")},
        "pc3_models": "models",
        "pc3_sim": "sim",
    },
)
