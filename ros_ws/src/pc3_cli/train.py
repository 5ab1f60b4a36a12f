"""`pc3 train`."""

import shlex
from pathlib import Path

from pc3_cli.options import Jobs, Seed, job_count


def train(
    source: str,
    /,
    *,
    out: Path | None = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    overwrite: bool = False,
) -> None:
    """Learn a model of a rig from its camera frames and actions. Run it again to resume.

    Args:
        source: A shipped rig's name, or a rig file.
        out: The bundle's folder; out/<rig> by default.
        seed: Fixes the data and the initial weights.
        overwrite: Replace a bundle that is already there.
    """
    from pc3.plants.rig import load_rig

    rig = load_rig(source)
    out = out or Path("out", rig.name)

    from pc3.learn.train import train as train_rig

    command = shlex.join(["pc3", "train", source, "--seed", str(seed)])
    bundle = train_rig(rig, out, seed, job_count(jobs), overwrite, command)
    checks = bundle.manifest.provenance.checks
    print(
        f"wrote {out}: prediction error {checks['prediction_error']:.3f}, fold {checks['fold']:.1%}"
    )
    print("score it with:", shlex.join(["pc3", "eval", source, "--model", str(out.absolute())]))
