"""What a model's method `energy` returns. It is measured and stored like any observable."""

from adnn.measures.record import Measure, ModelInUse


def _objection(model: ModelInUse) -> str:
    if model.traits.has_energy:
        return ""
    return (
        f"{model.name} has no energy; remove that measure, or give its class a method energy, "
        "with the arguments of step"
    )


MEASURE = Measure(name="energy", objection=_objection)
