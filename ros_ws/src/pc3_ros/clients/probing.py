"""Has a running graph probe its rig, and follows what the encoder node infers."""

from itertools import pairwise
from typing import Any

from std_srvs.srv import SetBool

from pc3 import names
from pc3.control.adaptation.nudges import PROBE
from pc3.control.safety import reasons
from pc3.control.settings import Settings
from pc3.control.signals import SECOND, Command, Latent
from pc3.support.errors import Pc3Error
from pc3_ros.clients.visit import DISCOVERY, Visitor
from pc3_ros.common.topics import APPLIED, LATENT, SETTINGS, Bus


def running_model(visitor: Visitor) -> Settings:
    found: dict[str, Settings] = {}
    Bus().subscribe(visitor.node, SETTINGS, lambda one: found.update({one.role: one}))
    if not visitor.spin(DISCOVERY, lambda: "encoder" in found):
        raise Pc3Error("no encoder node is running; start robot.launch.py with a family's model")
    return found["encoder"]


def probe(visitor: Visitor) -> tuple[Latent, Latent]:
    """The latents before and after a whole probe. An interrupt stops the rig."""
    commands: list[Command] = []
    latents: list[Latent] = []
    Bus().subscribe(visitor.node, APPLIED, commands.append)
    Bus().subscribe(visitor.node, LATENT, latents.append)
    visitor.spin(DISCOVERY, lambda: commands and latents)
    arm: Any = visitor.node.create_client(SetBool, names.ARM)

    def ending() -> Command | None:
        pairs = pairwise(commands)
        return next((b for a, b in pairs if a.reason == reasons.PROBE != b.reason), None)

    try:
        visitor.trigger(names.ADAPT, "the probe")
        latents[:-1] = []
        visitor.spin(PROBE.seconds + DISCOVERY, ending)
    except KeyboardInterrupt:
        visitor.spin(1, arm.call_async(SetBool.Request(data=False)).done)
        raise
    began = min((one.stamp for one in commands if one.reason == reasons.PROBE), default=0)
    if not (end := ending()) or not latents or end.stamp - began < PROBE.seconds * SECOND:
        raise Pc3Error(f"the probe was cut short: {end.reason if end else 'the nodes fell silent'}")
    return latents[0], latents[-1]
