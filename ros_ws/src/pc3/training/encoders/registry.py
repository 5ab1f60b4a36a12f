"""Every kind of encoder, by its name in a recipe."""

from pc3.training.encoders.learner import Kind
from pc3.training.encoders.pixel_networks import Centroids, Chain, Generic
from pc3.training.encoders.templates import Templates

KINDS: dict[str, type[Kind]] = {
    "templates": Templates,
    "parts": Centroids,
    "chain": Chain,
    "mlp": Generic,
    "cnn": Generic,
}
