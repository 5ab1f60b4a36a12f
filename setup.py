"""What pyproject.toml cannot say: the ament files, and the folders mapped to data packages."""

from glob import glob

from setuptools import find_packages, setup

SOURCE = "ros_ws/src"
DATA = {"pc3_models": "models", "pc3_sim": "sim", "pc3_config": "launch/config"}

setup(
    packages=[*find_packages(SOURCE), *DATA],
    package_dir={name: f"{SOURCE}/{name}" for name in ("pc3", "pc3_ros", "pc3_cli")} | DATA,
    package_data={
        "pc3": ["py.typed", "analysis/report/report.*"],
        "pc3_models": ["*/*.json", "*/*.onnx", "*/*.png"],
        "pc3_sim": ["*.xml", "*.yaml", "*/*.yaml"],
        "pc3_config": ["*.xml", "*.yaml", "*.nft"],
    },
    include_package_data=False,
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/pc3_ros"]),
        ("share/pc3_ros", ["package.xml"]),
        ("share/pc3_ros/launch", glob("launch/*.launch.py")),
        ("share/pc3_ros/config", [*glob("launch/config/*.*ml"), *glob("launch/config/*.nft")]),
        ("share/pc3_ros/firmware", [*glob("firmware/*.py"), f"{SOURCE}/pc3/hardware/wire.py"]),
    ],
)
