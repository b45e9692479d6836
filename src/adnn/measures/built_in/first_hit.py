"""When a network first shows its cue's pattern. The engine watches for that, in frames.py."""

from adnn.measures.record import Measure, Quantity

MEASURE = Measure(
    name="first_hit",
    quantities=(
        Quantity(
            "first_hit",
            "first step whose output is the cue's pattern",
            label="step of the first hit",
            when_missing="no run shows the pattern",
        ),
    ),
    needs_patterns=True,
)
