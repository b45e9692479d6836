"""The networks' equations, each written once as a short class that users can subclass."""

from adnn.models.base import Model
from adnn.models.gate import GatedAdNN
from adnn.models.higher_order import HigherOrderAdNN
from adnn.models.networks import AdNN, IdealMAdNN, LAdNN, MAdNN
from adnn.models.neurons import AiharaNeuron, NagumoSatoNeuron

__all__ = [
    "AdNN",
    "AiharaNeuron",
    "GatedAdNN",
    "HigherOrderAdNN",
    "IdealMAdNN",
    "LAdNN",
    "MAdNN",
    "Model",
    "NagumoSatoNeuron",
]
