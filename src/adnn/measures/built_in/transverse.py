"""Whether neurons that move alike would stay so. The engine sums the growth, in growth.py."""

from adnn.measures.record import Measure, ModelInUse, Quantity


def _objection(model: ModelInUse) -> str:
    if model.traits.allows_classes and not model.has_full_rank_weights:
        return ""
    return (
        "transverse needs a state of values per neuron, and coupling through sums or low-rank "
        f"weights alone, which {model.name} does not have here; remove that measure"
    )


MEASURE = Measure(
    name="transverse",
    quantities=(
        Quantity(
            "transverse",
            "largest exponent of a difference between like neurons",
            label="transverse exponent",
            colour_scale="exponent",
            when_missing="no run has neurons that stay alike",
        ),
    ),
    objection=_objection,
)
