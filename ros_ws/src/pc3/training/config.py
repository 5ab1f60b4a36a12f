"""Everything that `pc3 train` and `pc3 learn` can be told. docs/rigs.md describes each key."""

from typing import Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from pc3.bundle.manifest import Gains, Manifest, Search, Terminal, Weights
from pc3.support.schema import Schema


class Losses(Schema):
    """The weights of the paper's losses."""

    cpc: NonNegativeFloat = 1
    consistency: NonNegativeFloat = 1
    curvature: NonNegativeFloat = 7
    centring: NonNegativeFloat = 0.1


class Paper(Schema):
    """Training as the PC3 paper does: a code of stacked frames, predicted one step ahead."""

    frames: int = Field(2, ge=1, le=16)
    epochs: int = Field(2000, ge=1, le=1_000_000)
    noise: NonNegativeFloat = 0.1
    losses: Losses = Losses()


class Recipe(Schema):
    encoder: Literal["templates", "parts", "chain", "mlp", "cnn"] = "templates"
    parts: int | None = Field(None, ge=1, le=16)  # with neither, the fewest that will do
    code_size: int | None = Field(None, ge=1, le=32)
    mlp_width: int = Field(500, ge=4, le=2048)
    clips: int = Field(2400, ge=100, le=50_000)
    clip_frames: int = Field(10, ge=6, le=100)
    in_view: bool = False
    rounds: int = Field(6, ge=1, le=100)
    first_seconds: float = Field(45, ge=1, le=3600)
    later_seconds: float = Field(40, ge=1, le=3600)
    encoder_steps: int = Field(2000, ge=1, le=1_000_000)
    polish: bool = True
    dynamics_steps: int = Field(3000, ge=1, le=1_000_000)
    width: int = Field(64, ge=4, le=512)
    device: Literal["cpu", "cuda"] = "cpu"  # where the dynamics are fitted
    task_size: int = Field(3, ge=1, le=64)  # this and the next are for a family
    policy_steps: int = Field(10_000, ge=1, le=1_000_000)
    attempts: int = Field(3, ge=1, le=100)
    max_prediction_error: PositiveFloat = 0.15
    max_fold: PositiveFloat = 0.02
    gains: Gains = Gains()
    weights: Weights = Weights()
    caution: NonNegativeFloat = 0  # times the squared prediction error: more weight on velocity
    terminal: Terminal = "value"
    search: Search = Search()
    paper: Paper | None = None

    @model_validator(mode="before")
    @classmethod
    def _drop_retired(cls, keys: object) -> object:
        """`tracker_steps` is in users' files, and no encoder has a use for it."""
        return (
            {k: v for k, v in keys.items() if k != "tracker_steps"}
            if isinstance(keys, dict)
            else keys
        )

    @model_validator(mode="after")
    def _check_choices(self) -> Self:
        if self.search.planner == "policy":
            raise ValueError(
                "training needs the planner ilqr or mppi; choose the policy afterwards"
            )
        if self.generic:
            if not self.code_size:
                raise ValueError(f"the encoder {self.encoder} needs a code_size")
        elif self.paper:
            raise ValueError("the paper's training needs the encoder mlp or cnn")
        elif self.parts and (self.code_size or 0) > 2 * self.parts:
            raise ValueError(f"code_size is at most 2 a part: {2 * self.parts}")
        return self

    @property
    def generic(self) -> bool:
        """Whether the encoder finds no parts."""
        return self.encoder in ("mlp", "cnn")

    @classmethod
    def tuned_like(cls, manifest: Manifest) -> Self:
        """The default recipe, with its kind of encoder, and what can be edited in a manifest."""
        latent = manifest.latent
        gains = Gains(code_gain=latent.code_gain, velocity_gain=latent.velocity_gain)
        kept = {key: getattr(manifest, key) for key in ("weights", "terminal", "search")}
        if manifest.search.planner == "policy":
            kept["search"] = manifest.search.model_copy(update={"planner": "ilqr"})
        made = manifest.provenance.recipe
        if not made.get("tracker_steps") and made.get("encoder", "templates") != "templates":
            kept |= {key: made.get(key) for key in ("encoder", "parts", "code_size", "mlp_width")}
        return cls.parse(kept | {"gains": gains}, "the model's recipe")

    def edited(self, changes: object, source: object) -> Self:
        """With the keys that `changes` has, at any depth."""
        return self.parse(_merged(self.model_dump(), changes), source)


def recipe_for_recordings() -> Recipe:
    """Gentler, because recordings have few fast states, and a model is poor beyond them."""
    return Recipe(weights=Weights(action=1))


def _merged(base: object, changes: object) -> object:
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    return base | {key: _merged(base.get(key), value) for key, value in changes.items()}
