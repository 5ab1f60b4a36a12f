"""The one reader and writer of a model bundle: a folder of ONNX, JSON and PNG files."""

from __future__ import annotations

import hashlib
import json
import os
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from pc3.bundle.files import check_whole, read_file
from pc3.bundle.manifest import FORMAT, FORMATS, Manifest, Search
from pc3.control.safety.limits import Hardware
from pc3.support.arrays import Floats, Image
from pc3.support.errors import InputError
from pc3.support.files import shipped, write_folder
from pc3.vision.decode import decompress, to_png

if TYPE_CHECKING:
    import onnx

MANIFEST = "manifest.json"
MAX_SAMPLES = 20_000


class FamilyGraphs(NamedTuple):
    """Each is a file of that name."""

    baseline: onnx.ModelProto  # dynamics that know no task code
    task: onnx.ModelProto  # the task encoder's feature of a row
    weigher: onnx.ModelProto  # and its weight
    policy: onnx.ModelProto


@dataclass(frozen=True)
class Bundle:
    manifest: Manifest
    encoder: onnx.ModelProto
    dynamics: onnx.ModelProto
    goal: Image  # a full RGB frame
    samples: Floats  # states from training, round which a terminal value is fitted
    value: onnx.ModelProto | None = None  # a cache, labelled with the settings that it is for
    scene: Image | None = None  # a frame from training, where the goal has a hand in it
    family_graphs: FamilyGraphs | None = None

    @property
    def reference(self) -> Image:
        """The view and the light that the encoder knows."""
        return self.goal if self.scene is None else self.scene

    @classmethod
    def load(cls, model: str | os.PathLike[str]) -> Self:
        """Read a shipped bundle by name, or any bundle by its folder."""
        import onnx  # slow to import, and some nodes want only `load_manifest`
        from google.protobuf.message import DecodeError

        from pc3.plan.mlp import Mlp
        from pc3.runtime.onnx_graph import shapes

        folder = locate(model)
        manifest = _read_manifest(folder / MANIFEST)

        read = partial(_read_checked, folder, manifest)

        def graph(name: str, **expected: tuple[int, ...]) -> onnx.ModelProto:
            model = onnx.load_model_from_string(read(name))
            check_whole(model, folder / name)
            found = shapes(model)
            for value, shape in expected.items():
                if value not in found:
                    raise InputError(
                        f"{folder / name} has no {value}: it needs {', '.join(expected)} "
                        f"as its inputs and outputs, and has {', '.join(found) or 'none'}"
                    )
                if found[value] != shape:
                    raise InputError(
                        f"{folder / name} does not fit the manifest: "
                        f"its {value} is {found[value]}, not {shape}"
                    )
            return model

        def network(name: str, **expected: tuple[int, ...]) -> onnx.ModelProto:
            """A graph that our own kernels run, from its weights."""
            try:
                Mlp.from_onnx(model := graph(name, **expected))
            except KeyError as missing:
                raise InputError(
                    f"{folder / name} is not a network as training writes it: it has no {missing}"
                ) from None
            return model

        def picture(name: str) -> Image:
            data = read(name)
            try:
                return decompress(data)
            except InputError as error:
                raise InputError(f"{folder / name}: {error}") from None

        state, action = (0, manifest.state_size), (0, len(manifest.actuators))
        code, evidence = (1, manifest.latent.code_size), (1, len(manifest.latent.evidence))
        task, point = (0, len(manifest.task_code)), (0, state[1] + action[1])
        step = {"state": state, "action": action, "next_state": state}
        dynamics = step | {"jacobian": (*state, point[1])}
        dynamics |= {"task_code": task} if task[1] else {}

        def family() -> FamilyGraphs:
            return FamilyGraphs(
                network("baseline.onnx", **step),
                network("task.onnx", point=point, error=(0, code[1]), feature=task),
                network("weigher.onnx", point=point, weight=task),
                network("policy.onnx", state=state, task_code=task, push=action),
            )

        try:
            samples = np.array(json.loads(read("samples.json")), np.float32)
            if not 0 < len(samples) <= MAX_SAMPLES:
                raise ValueError(f"samples.json must have 1 to {MAX_SAMPLES:,} states")
            return cls(
                manifest,
                graph(
                    "encoder.onnx", frames=manifest.view.input_shape, code=code, evidence=evidence
                ),
                (network if manifest.family else graph)("dynamics.onnx", **dynamics),
                picture("goal.png"),
                samples.reshape(len(samples), manifest.state_size),
                network("value.onnx", state=state, residual=state)
                if "value.onnx" in manifest.files
                else None,
                picture("scene.png") if "scene.png" in manifest.files else None,
                family() if manifest.family else None,
            )
        except InputError:
            raise
        except (DecodeError, RecursionError, TypeError, ValueError) as error:
            raise InputError(f"{folder} is corrupt: {error}") from None

    def adjusted(
        self, hardware: Hardware | None, search: Mapping[str, object] | None = None
    ) -> Self:
        """Within the hardware's limits, and with some of the search's settings changed."""
        manifest = hardware.limit(self.manifest) if hardware else self.manifest
        changed = Search.parse(manifest.search.model_dump() | dict(search or {}), "parameter")
        return replace(self, manifest=manifest.model_copy(update={"search": changed}))

    def save(self, folder: Path, overwrite: bool = False) -> None:
        """Write the whole folder or none of it."""
        check_destination(folder, overwrite)
        contents = {
            "encoder.onnx": self.encoder.SerializeToString(),
            "dynamics.onnx": self.dynamics.SerializeToString(),
            "goal.png": to_png(self.goal),
            "samples.json": json.dumps(self.samples.astype(float).round(4).tolist()).encode(),
        }
        if self.value is not None:
            contents["value.onnx"] = self.value.SerializeToString()
        if self.scene is not None:
            contents["scene.png"] = to_png(self.scene)
        for name, graph in self.family_graphs._asdict().items() if self.family_graphs else ():
            contents[f"{name}.onnx"] = graph.SerializeToString()
        files = {name: hashlib.sha256(data).hexdigest() for name, data in contents.items()}
        manifest = self.manifest.model_copy(update={"files": files})
        contents[MANIFEST] = manifest.model_dump_json(indent=1).encode() + b"\n"
        write_folder(folder, contents)


def load_manifest(model: str | os.PathLike[str]) -> Manifest:
    return _read_manifest(locate(model) / MANIFEST)


def read_files(model: str, digest: str) -> dict[str, bytes]:
    """A bundle's files by name, as they are, provided that it is still the one with `digest`."""
    folder = locate(model)
    manifest = _read_manifest(folder / MANIFEST)
    if manifest.digest != digest:
        raise InputError(f"{folder} is no longer the model that the nodes loaded")
    files = {name: _read_checked(folder, manifest, name) for name in manifest.files}
    return files | {MANIFEST: read_file(folder / MANIFEST)}


def locate(model: str | os.PathLike[str]) -> Path:
    known = {path.parent.name: path.parent for path in shipped("models").glob(f"*/{MANIFEST}")}
    folder = Path(model).expanduser()
    if isinstance(model, str) and model in known:
        if (folder / MANIFEST).is_file() and not folder.samefile(known[model]):
            raise InputError(
                f"{model!r} is both a shipped model and a bundle here: "
                f"give ./{model} or {known[model]}"
            )
        return known[model]
    if not model or not folder.is_dir():
        names = ", ".join(sorted(known))
        raise InputError(f"no model {os.fspath(model)!r}: give {names} or a bundle's folder")
    return folder


def is_bundle(name: str) -> bool:
    """Whether it names a bundle's folder, or else no file at all but a shipped model."""
    path = Path(name).expanduser()
    return ((path if path.exists() else shipped("models") / name) / MANIFEST).is_file()


def portable_name(model: str) -> str:
    """A shipped name as it is, and a path as one that holds in any working directory."""
    folder = locate(model)
    return model if folder == shipped("models") / model != Path(model) else str(folder.resolve())


def check_destination(folder: Path, overwrite: bool) -> None:
    """Only an empty place may be written to, or on request a folder with nothing but a bundle."""
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    if not (folder / MANIFEST).is_file():
        raise InputError(f"{folder} exists and is not a bundle; choose another folder")
    if not overwrite:
        raise InputError(f"{folder} holds a bundle; choose another folder or pass --overwrite")
    own = {MANIFEST, *_read_manifest(folder / MANIFEST).files}
    if others := sorted({path.name for path in folder.iterdir()} - own):
        raise InputError(f"overwriting {folder} would lose {others[0]}, which is not the bundle's")


def _read_checked(folder: Path, manifest: Manifest, name: str) -> bytes:
    if Path(name).name != name:
        raise InputError(f"{folder / MANIFEST} lists {name!r}, which is not in its folder")
    data = read_file(folder / name)
    if hashlib.sha256(data).hexdigest() != manifest.files.get(name):
        raise InputError(f"{folder / name} is corrupt: its checksum is not the manifest's")
    return data


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """`json` would silently keep the last, which may be a limit."""
    for key, times in Counter(key for key, _ in pairs).most_common(1):
        if times > 1:
            raise ValueError(f"{key} is set twice")
    return dict(pairs)


def _read_manifest(path: Path) -> Manifest:
    text = read_file(path)
    try:
        data = json.loads(text, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}") from None
    if isinstance(data, dict) and data.get("format", FORMAT) not in FORMATS:
        raise InputError(f"{path} has format {data['format']!r}; this version reads 1 to {FORMAT}")
    return Manifest.parse(data, path)
