"""The networks' equations, each written once as a short class that users can subclass.

Begin with base.py, which has `Model`, and then networks.py. gate.py, higher_order.py and neurons.py
hold the other built-in models, and flow.py the base of models in continuous time. The remaining
files read a class, whether built in or a user's: variants.py is their entry point. It has
user_files.py run the user's file, declarations.py check the class, and shared_source.py collect the
source that results hold.

- A *variant* is a model's class that has been read and checked, under its name in results.
- A *traced* method, such as `step`, runs on the compiler's stand-ins for arrays, and is compiled.
- A *plain* method runs as ordinary Python on NumPy's arrays: `setup`, `connect` and `initial`.
- A *real* parameter is one declared as a float. Only those can differ between the runs of a batch.
"""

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
