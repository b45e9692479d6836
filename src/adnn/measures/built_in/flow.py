"""What every run of a flow has. labels/limit_cycles.py and step_check.py find them."""

from adnn.measures.record import Measure, Quantity

MEASURE = Measure(
    name="flow",
    quantities=(
        Quantity(
            "period_time",
            "duration of the cycle",
            label="duration of the cycle",
            when_missing="no run is on a cycle",
        ),
        Quantity(
            "step_error",
            "relative difference between one step and two half steps",
            label="error of the step",
            when_missing="every run diverged",
        ),
    ),
    comes_with="every subclass of adnn.Flow; remove it here",
)
