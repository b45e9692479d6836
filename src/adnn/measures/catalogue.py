"""All built-in measures and their quantities, found from the files in built_in/."""

import pkgutil
from importlib import import_module

from adnn.measures import built_in
from adnn.measures.record import Measure, Quantity


def _find_measures() -> dict[str, Measure]:
    names = sorted(module.name for module in pkgutil.iter_modules(built_in.__path__))
    measures = [import_module(f"{built_in.__name__}.{name}").MEASURE for name in names]
    return {measure.name: measure for measure in measures}


MEASURES = _find_measures()
# Those that a study can list. The others come with something else that it asks for.
ON_REQUEST = tuple(name for name, measure in MEASURES.items() if not measure.comes_with)

# Every run has this one, over the dimension `exponent`.
LYAPUNOV = Quantity(
    "lyapunov",
    "Lyapunov exponents, natural logarithm per step",
    label="largest exponent",
    colour_scale="exponent",
    when_missing="no run has an exponent",
)
QUANTITIES = {LYAPUNOV.name: LYAPUNOV} | {
    quantity.name: quantity for measure in MEASURES.values() for quantity in measure.quantities
}
