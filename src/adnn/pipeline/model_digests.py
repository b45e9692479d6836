"""What the runs of a design depend on in the model's code and in the user's measures.

Traced methods are keyed exactly, by their graph with the values of its constants. `setup`,
`connect`, an `initial` method and measures are unrestricted Python, and are keyed coarsely: by all
the user's source files, by what they return when they are probed at the study's own values, and by
the files that they open, which each job notes in its shard.
"""

import ast
import inspect
import json
from dataclasses import replace
from functools import cache, cached_property
from itertools import product
from pathlib import Path
from typing import Any

from adnn.base.errors import InputError
from adnn.base.fingerprint import code_digest, digest
from adnn.models.user_files import UserFile
from adnn.models.variants import BUILT_IN, Variant
from adnn.pipeline.opened_files import OpenedFiles
from adnn.pipeline.user_code import Sources, sources_of
from adnn.study import probes
from adnn.study.design import Design
from adnn.study.grid import Box

# A measure needs a simulation, so it is probed on a few short runs only.
_MEASURED_RUNS = 3
_MEASURED_STEPS = 2000


class ModelKeys:
    """A key for each *form* of a model: each combination of its integer and named parameters.

    Each form is traced by itself, so adding a value to such an axis keeps the other values' keys.
    """

    def __init__(self, design: Design, box: Box) -> None:
        self.design, self.box, self.variant = design, box, design.variant
        self._methods = probes.plain_methods(design)
        self._forms: dict[str, str] = {}
        self._designs: dict[Any, Design] = {}  # by weights, whose name the equations can read

    @cached_property
    def _model_sources(self) -> list[Sources]:
        return [sources_of(self.variant.file)] if self.variant.file else []

    @cached_property
    def _unrestricted(self) -> list[Sources]:
        measures = [sources_of(own.file) for own in self.design.user_measures if own.file]
        return [*(self._model_sources if self._methods else []), *measures]

    @property
    def watched(self) -> list[str]:
        """The source files of the unrestricted code."""
        return sorted({path for sources in self._unrestricted for path in sources.paths})

    def forms_in(self, box: Box) -> dict[str, str]:
        """The key of each form in a box, by the form's values as JSON."""
        names = {*self.variant.parameters, "weights"} - set(self.variant.reals)
        by_axis: dict[str, dict[str, list[Any]]] = {}
        for name, (axis, values) in box.columns.items():
            if name in names:
                by_axis.setdefault(axis, {})[name] = values.tolist()
        columns = [name for own in by_axis.values() for name in own]
        rows = [dict.fromkeys(zip(*own.values(), strict=True)) for own in by_axis.values()]
        found = {}
        for chosen in product(*rows):
            form = dict(zip(columns, (value for row in chosen for value in row), strict=True))
            text = json.dumps(form, sort_keys=True)
            if text not in self._forms:
                self._forms[text] = self._key(form, box)
            found[digest(text)] = self._forms[text]
        return found

    def _key(self, form: dict[str, Any], box: Box) -> str:
        design = self._designs.setdefault(form.get("weights"), replace(self.design))
        traits = design.traits(box.at(0) | form)
        sources = [one.digest for one in self._unrestricted]
        built_in = _built_in_code(self.variant) if self._methods else ""
        return digest(traits.digest, traits.state, sources, built_in)

    def probed(self, box: Box) -> str:
        """The part of a box that is probed, as JSON; empty if all the user's code is traced."""
        return json.dumps(probes.probed_part(box).to_json()) if self._unrestricted else ""

    def returned_in(self, box: Box) -> str:
        """A hash of what the plain methods and the user's measures return in a probed box."""
        measured = []
        if self.design.user_measures:
            places = probes.diagonal(box)
            chosen = places[probes.spread_indices(len(places), _MEASURED_RUNS)]
            measured = [self._measured(box, place) for place in chosen.tolist()]
        return digest(probes.returned_digest(self.design, box), measured)

    def _measured(self, box: Box, place: int) -> str:
        from adnn.study.simulate import simulate  # Other studies are planned without the engine.

        design = replace(
            self.design,
            transient=min(self.design.transient, _MEASURED_STEPS),
            steps=min(self.design.steps, _MEASURED_STEPS),
        )
        values = {axis: [values[box.index(axis, place)]] for axis, values in box.values.items()}
        try:
            found = simulate(design, replace(box, values=values), 1, int)
        except InputError:  # If a run of the study fails so, its job says where.
            return ""
        names = [name for own in design.user_measures for name in own.variables]
        return probes.values_digest([found[name] for name in names])

    @cached_property
    def files(self) -> dict[str, str | None]:
        """The hashes of the user's files as they are now. A job stops if one has changed."""
        files: dict[str, str | None] = {}
        for sources in [*self._model_sources, *self._unrestricted]:
            files |= sources.others
        return files | (self._load_again(self.variant.file) if self.variant.file else {})

    def _load_again(self, file: UserFile) -> dict[str, str]:
        """Load the model as each job will, see that it is the same, and note what it reads."""
        again, read_on_loading = _loaded_again(file)
        twin = replace(self.variant, cls=again.definition(self.variant.name))
        box = probes.probed_part(self.box)

        def computed(design: Design) -> tuple[str, str]:
            return design.traits(box.at(0)).digest, probes.returned_digest(design, box)

        with OpenedFiles(paths := sources_of(file).paths) as opened:
            by_twin = computed(replace(self.design, variant=twin))
        if by_twin != computed(self.design):
            raise InputError(
                f"{file.path}: {self.variant.name} is another model each time that it is "
                "loaded, so jobs would disagree; give any random numbers in it a seed"
            )
        return read_on_loading | opened.by(paths)


@cache
def _loaded_again(file: UserFile) -> tuple[UserFile, dict[str, str]]:
    with OpenedFiles(paths := sources_of(file).paths) as opened:
        return UserFile(file.path, file.text), opened.by(paths)


@cache
def _built_in_code(variant: Variant) -> str:
    """The modules of the built-in networks that a class derives from, without their other ones."""
    bases = [base for base in variant.cls.__mro__ if base in BUILT_IN.values()]
    others = {network.__name__ for network in BUILT_IN.values() if network not in bases}
    trees = [
        ast.parse(Path(file).read_bytes()) for file in dict.fromkeys(map(inspect.getfile, bases))
    ]
    for tree in trees:
        tree.body = [node for node in tree.body if getattr(node, "name", "") not in others]
    return digest([code_digest(tree) for tree in trees])
