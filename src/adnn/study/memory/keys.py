"""The further keys of a study with stored patterns."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from adnn.base.parsing import Count, Range, Strict, one_or_more, shown_as
from adnn.inputs.patterns.options import FileSource, FolderSource
from adnn.study.keys import StudyKeys

_Share = Annotated[float, Field(ge=0, le=1)]
_Counts: Any = shown_as(Count | list[Count] | Range)
_Shares: Any = shown_as(_Share | list[_Share] | Range)
_Shapes: Any = shown_as(tuple[Count, Count] | list[tuple[Count, Count]])


class RandomSets(Strict):
    """Each trial draws its own stored patterns. Each list is an axis."""

    random: _Counts = Field(description="How many patterns; the dimension `patterns` in results")
    shape: _Shapes = Field(
        [10, 10],
        description="Rows and columns. A list of shapes of different sizes is the dimension "
        "`neurons`",
    )
    density: _Shares = Field(0.5, description="The chance that a pixel is 1")
    correlation: _Shares = Field(
        0.0,
        description="The correlation of any two patterns. Each pixel copies a hidden parent "
        "pattern with a chance that is the square root of this",
    )


def _names(given: Any) -> Any:
    """A pattern may be named by a number, as a digit is."""
    return [str(name) if isinstance(name, int | str) else name for name in one_or_more(given)]


_Source: Any = str | FileSource | FolderSource | list[Any]
_Stored: Any = shown_as(_Source | RandomSets)
_Untrained: Any = shown_as(_Source)
_Cues: Any = shown_as(_Source | dict[str, _Source])


class MemoryKeys(StudyKeys):
    """A study of a network that stores patterns and is shown cues."""

    stored: _Stored = Field(
        description="The patterns to store: a built-in set, a folder, files, or sets to draw"
    )
    untrained: _Untrained = Field(
        "random",
        description="Patterns that are shown but not stored: `random` (fair pixels, fresh in each "
        "trial), a built-in set, a folder, files, or `[]` for none",
    )
    cues: _Cues = Field({}, description="Your own distorted versions of the stored patterns")
    stimuli: Annotated[list[str], BeforeValidator(_names)] | None = Field(
        None,
        description="Run only these stimuli, by name or by kind: `stored`, `cue`, "
        "`untrained`, `rest`",
    )
