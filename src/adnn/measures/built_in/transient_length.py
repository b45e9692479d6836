"""When a run became periodic. The engine finds that by running it again, in transients.py."""

from adnn.measures.record import Measure, ModelInUse, Quantity


def _objection(model: ModelInUse) -> str:
    if not model.traits.is_flow:
        return ""
    return (
        "transient_length needs steps that repeat, and those of a flow do not; remove it, or "
        f"measure it on the orbit of {model.name} with a function of your own"
    )


MEASURE = Measure(
    name="transient_length",
    quantities=(
        Quantity(
            "transient_length",
            "first step from which the output, or else the state, is periodic",
            label="transient length",
            units="steps",
            when_missing="no run becomes periodic",
        ),
    ),
    objection=_objection,
    extra_passes=2,
)
