"""When a run became periodic. The engine finds that by running it again, in cycles.py."""

from adnn.measures.record import Measure, Quantity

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
    extra_passes=2,
)
