"""What a Network shows to its runs, from whatever a user gives as a cue or as a start."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from adnn.base.errors import InputError, suggest
from adnn.engine.runs import Cues
from adnn.inputs.patterns import sources
from adnn.inputs.patterns.pattern import common_shape
from adnn.models.declarations import STARTS
from adnn.study.checks import first_values
from adnn.study.memory.design import MemoryDesign
from adnn.study.memory.spec import MemoryStudy
from adnn.study.memory.stimuli import Stimulus, pack
from adnn.study.spec import Study


class Presenter:
    """For a Network without stored patterns, which can be shown nothing."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self.design = study.designs[0]

    def cues(self, cue: Any) -> Cues | None:
        """What one run is shown. A cue of None is rest."""
        if cue is not None:
            raise _cannot_show(cue)
        return None

    def start_code(self, start: Any) -> str:
        """The value of the axis `start`, for the name of a start or for pixels to start from."""
        if not (isinstance(start, str) and start in ("zero", "random")):
            raise _cannot_show(start)
        return start

    def note(self, cues: Sequence[Any]) -> str:
        """What must be said of an orbit that was shown these cues, if anything."""
        return ""


def _cannot_show(cue: Any) -> InputError:
    return InputError(
        f"this Network stores no patterns, so it cannot show {cue!r:.40}; write "
        "run(steps=500), with start={...} for a state of your choice"
    )


class MemoryPresenter(Presenter):
    """For a Network with stored patterns."""

    study: MemoryStudy
    design: MemoryDesign

    def __init__(self, study: MemoryStudy, trial: int) -> None:
        super().__init__(study)
        self._trial = np.array([trial])
        # A design may have sorted the patterns, but an orbit has them in the user's order.
        self.design = replace(self.design, listed=study.patterns)
        self._levels = first_values(study, self.design)

    def cues(self, cue: Any) -> Cues:
        return self._show(self._stimulus(cue))

    def start_code(self, start: Any) -> str:
        if isinstance(start, str) and start in STARTS:
            return start
        pixels = self._show(self._stimulus(start, also_known=STARTS)).cue[0]
        return Stimulus("start", "untrained", bits=pack(pixels)).code

    def note(self, cues: Sequence[Any]) -> str:
        """The study's note, if one of its own cues or untrained patterns is shown."""
        noted = {stimulus.name for stimulus in self.study.stimuli if stimulus.bits}
        is_shown = any(isinstance(cue, str) and cue in noted for cue in cues)
        return self.study.note if is_shown else ""

    def _show(self, stimulus: Stimulus) -> Cues:
        return self.design.sets.cues([stimulus], np.array([0]), self._trial, self._levels)

    def _stimulus(self, cue: Any, also_known: Sequence[str] = ()) -> Stimulus:
        """From a stimulus's name, a file, an array of pixels, or None for rest."""
        if cue is None:
            cue = "rest"
        if isinstance(cue, str):
            named = {stimulus.name: stimulus for stimulus in self.study.stimuli}
            if cue in named:
                return named[cue]
            if cue.isidentifier() and not Path(cue).exists():
                hint = suggest(cue, [*also_known, *named])
                raise InputError(f"no pattern or file is named '{cue}'; {hint}")
        shape = self.study.shape[0], self.study.shape[1]
        is_file = sources.is_path(cue) or isinstance(cue, Mapping)
        source = cue if is_file else [np.atleast_2d(cue)]
        patterns = sources.load_patterns(source, "cues", iter(["given"]), shape)
        if len(patterns) > 1:
            raise InputError(f"{cue} holds {len(patterns)} patterns; name one file")
        common_shape(patterns, shape)
        return Stimulus("given", "untrained", bits=pack(patterns[0].grid))


def presenter_of(study: Study, trial: int) -> Presenter:
    """The presenter for a study of either kind."""
    if isinstance(study, MemoryStudy):
        return MemoryPresenter(study, trial)
    return Presenter(study)
