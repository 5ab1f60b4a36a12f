"""The paper's five tasks, and each as a `Plant`."""

import math
from collections.abc import Iterator
from typing import ClassVar, Literal, NamedTuple

import numpy as np

from pc3.bundle.manifest import Limits, Loop
from pc3.control.safety.reasons import FROZEN
from pc3.sim.paper.domain import Domain
from pc3.sim.paper.planar import Planar
from pc3.sim.paper.poles import PI, Cartpole, Pendulum, Threepole
from pc3.sim.paper.recipes import our_recipe, paper_recipe
from pc3.sim.plant import Plant, Truth
from pc3.sim.task import Camera, Episode, Resettable
from pc3.support.arrays import Floats, Image
from pc3.training.config import Recipe

PUBLISHED_EPISODES, PUBLISHED_SEED = 10, 2020
NEAR_SHARE, NEAR = 0.3, 0.15  # of our clips start at this fraction of the way from a goal

State = tuple[float, ...]


class Trial(NamedTuple):
    domain: str
    steps: int
    starts: tuple[State, State]  # the corners of a box
    goals: tuple[State, ...]


DOMAINS: dict[str, Domain] = {
    "planar": Planar(),
    "pendulum": Pendulum(),
    "cartpole": Cartpole(),
    "threepole": Threepole(),
}
CURLED = 0.95 * PI, 0, 0.65 * PI, 0, 0.33 * PI, 0
TRIALS = {
    "planar": Trial("planar", 40, ((3, 3), (7, 7)), ((37, 37), (37, 3), (3, 37))),
    "balance": Trial("pendulum", 100, ((0, 0), (0, 0)), ((0, 0),)),
    "swing": Trial("pendulum", 100, ((0.9 * PI, 0), (0.95 * PI, 0)), ((0, 0),)),
    "cartpole": Trial("cartpole", 50, ((-PI / 8, 0, 0, 0), (PI / 8, 0, 0, 0)), ((0,) * 4,)),
    "threepole": Trial("threepole", 200, (CURLED, CURLED), ((0,) * 6,)),
}


class PaperTask(Resettable):
    lag: ClassVar[int] = 0
    forgiven: ClassVar[tuple[str, ...]] = (FROZEN,)  # whole pixels repeat while a pole creeps

    trial: Trial

    @classmethod
    def of(cls, trial: Trial) -> "PaperTask":
        domain = DOMAINS[trial.domain]
        seconds = trial.steps * domain.period
        return cls(
            trial=trial,
            rate=1 / domain.period,
            camera=Camera(name="", width=domain.size, height=domain.size, grey=True),
            actuators=dict.fromkeys(domain.actuators, Limits(low=-domain.limit, high=domain.limit)),
            success=Episode(after=seconds / 2, until=seconds),
            recipe=our_recipe(trial.domain),
        )

    @property
    def name(self) -> str:
        return f"paper-{self.trial.domain}"

    @property
    def domain(self) -> Domain:
        return DOMAINS[self.trial.domain]

    @property
    def published_recipe(self) -> Recipe:
        return paper_recipe(self.trial.domain, self.domain.sampled_limit)

    @property
    def has_end_stops(self) -> bool:
        return False

    def open(self) -> Plant:
        return PaperPlant(self)

    def loop(self) -> Loop:
        loop = super().loop()
        reach = self.domain.sampled_limit if self.recipe.paper else self.domain.limit
        actuators = [a.model_copy(update={"reach": reach}) for a in loop.actuators]
        return loop.model_copy(update={"actuators": actuators})

    def episode(self, seed: int) -> tuple[Floats, Floats]:
        """A start and a goal. Seeds 0 to 9 are the paper's own episodes."""
        published = seed < PUBLISHED_EPISODES
        rng = np.random.RandomState(PUBLISHED_SEED if published else [seed % 2**32, 0])
        for _ in range(seed + 1 if published else 1):
            start, goal = rng.uniform(*self.trial.starts), rng.choice(len(self.trial.goals))
        return np.array(start), np.array(self.trial.goals[goal], float)

    def goal_picture(self, seed: int) -> Image | None:
        return self.picture(self.episode(seed)[1]) if len(self.trial.goals) > 1 else None

    def picture(self, state: Floats) -> Image:
        return self.domain.render(state)[..., None].repeat(3, 2)

    def explore(self, rng: np.random.Generator, count: int) -> Floats:
        """The paper's states, with some drawn in toward a goal, as the shipped rigs have it."""
        states = self.domain.draw_states(rng, rng.integers(2**30, size=count))
        goals, near = rng.choice(self.trial.goals, count), rng.random((count, 1)) < NEAR_SHARE
        return np.where(near, goals + NEAR * (states - goals), states)

    def film(
        self, rng: np.random.Generator, numbers: range, actions: Floats
    ) -> Iterator[tuple[Image, Floats]]:
        """The paper's training takes the paper's own samples."""
        published = self.domain.draw_states(rng, np.array(numbers))
        states, steps = published if self.recipe.paper else self.explore(rng, len(numbers)), []
        for held in actions.swapaxes(0, 1):
            if self.recipe.paper:
                held = self.domain.draw_actions(rng, states)
            steps.append((states, held))
            states = self.domain.step(states, held)
        for clip in range(len(numbers)):
            for states, held in steps:
                yield self.picture(states[clip]), held[clip]


class PaperPlant:
    ended = False  # it has no time limit of its own

    def __init__(self, task: PaperTask) -> None:
        self._task, self._domain, self.name = task, task.domain, task.name
        self.period = self.frame_period = task.domain.period
        self.frame_size = task.camera.width, task.camera.height
        self.actuators, self.episode = task.loop().actuators, math.inf
        self.reset(0)

    def reset(self, seed: int, to: Literal["start", "explore", "goal"] = "start") -> None:
        self.state, self._goal = self._task.episode(seed)
        if to == "goal":
            self.state = self._goal
        elif to == "explore":
            self.state = self._task.explore(np.random.default_rng(seed), 1)[0]

    def advance(self, action: Floats, seconds: float) -> None:
        action = np.clip(action, -self._domain.limit, self._domain.limit)
        for _ in range(round(seconds / self.period)):
            self.state = self._domain.step(self.state, action)

    def render(self) -> Image:
        return self._task.picture(self.state)

    capture = render

    def held_up(self, seed: int) -> Image:
        return self._task.picture(self._goal)

    def truth(self) -> Truth:
        return Truth(bool(self._domain.in_goal(self.state, self._goal)), hit_stop=False)

    def close(self) -> None:
        """It holds nothing."""
