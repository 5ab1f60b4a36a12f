"""Collecting from a simulated task in lock-step, as from a real rig: its state is never set."""

import itertools
import math
from contextlib import closing
from pathlib import Path

from pc3 import names
from pc3.bags.compression import FrameCompressor
from pc3.bags.entries import first_entry, own_entry
from pc3.bags.types import writer
from pc3.bags.writer import BagWriter
from pc3.bundle.manifest import Loop
from pc3.collect.collector import Collector
from pc3.control.commander import Commander
from pc3.control.signals import SECOND, Command
from pc3.sim.task import Task
from pc3.support.arrays import Floats, Image
from pc3.support.errors import Pc3Error

PAUSE = 1  # seconds for which a rig is left to itself between recordings


class LockstepRig:
    """A task with episodes starts a new one when the last has ended, and for each recording."""

    live = False

    def __init__(self, task: Task, seed: int) -> None:
        self._plant, self._seed, self._loop = task.open(), seed, task.loop()
        self._commander = Commander(self._loop)
        self._episodes = itertools.count(2**30 + 1000 * seed)  # apart from those that score
        self._stamp = SECOND
        self._age = 0.0  # of the episode
        self.seconds = 0.0  # of rig time, pauses included
        self.hit_stop = False
        self._reset()

    def loop(self) -> Loop:
        return self._loop

    def photograph(self) -> Image:
        return self._plant.render()

    def goal_picture(self) -> Image:
        return self._plant.held_up(self._seed)

    def record(self, collector: Collector, bag: Path) -> None:
        plant, commander = self._plant, self._commander
        action = commander.guard.safe
        if self.seconds and (plant.episode < math.inf or plant.ended):
            self._reset()
        elif self.seconds:
            self._advance(action, PAUSE)
        commander.reset()
        commander.force_arm()
        compress = FrameCompressor(plant.frame_period)
        with closing(BagWriter(bag)) as out:
            out.write(first_entry(self._loop, collector.region, self._stamp))
            while True:
                if plant.ended or self._age > plant.episode - plant.frame_period / 2:
                    self._reset()
                    collector.restart()
                if (frame := plant.capture()) is not None:
                    out.write(compress(frame, self._stamp, self._stamp))
                    if (wanted := collector.step(frame, self._stamp)) is None:
                        return
                    command = self._command(wanted)
                    out.write(own_entry(names.APPLIED, self._stamp, writer.command(command)))
                    collector.applied(command)
                    action = command.action
                self._advance(action, plant.frame_period)

    def close(self) -> None:
        self._plant.close()

    def _command(self, wanted: Floats) -> Command:
        request = Command(self._stamp, wanted, None, None, "")
        command = self._commander.direct(request, self._stamp)
        if self._commander.stopped:
            raise Pc3Error(self._commander.stopped)
        return command

    def _advance(self, action: Floats, seconds: float) -> None:
        self._plant.advance(action, seconds)
        self._stamp += round(seconds * SECOND)
        self._age, self.seconds = self._age + seconds, self.seconds + seconds
        self.hit_stop |= self._plant.truth().hit_stop

    def _reset(self) -> None:
        self._plant.reset(next(self._episodes))
        self._stamp, self._age = self._stamp + SECOND, 0.0
        self._commander.reset()
