"""Hashes of a model's code and of the user's measures, for the labels of a design's parts.

Traced methods are hashed exactly, by their graph with the values of its constants. `setup`,
`connect`, an `initial` method and measures are *untraced*: they are unrestricted Python. They are
judged coarsely: by all the user's source files, by what they return when they are probed at the
study's own values, and by the files that they open, which each job notes in its shard.
"""

import ast
import inspect
import json
from collections.abc import Iterator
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


class ModelDigests:
    """What the runs of one design depend on in the model and in the user's measures."""

    def __init__(self, design: Design, box: Box) -> None:
        self.design = design
        self.box = box
        self.variant = design.variant
        self._has_untraced_methods = bool(probes.plain_methods(design))
        self._form_digests: dict[str, str] = {}  # by the form, as JSON
        # A design keeps one trace for each form of its parameters. But equations can also read the
        # name of the weights, so each kind of weights is traced in a copy of the design.
        self._designs_by_weights: dict[Any, Design] = {}

    @cached_property
    def _model_sources(self) -> list[Sources]:
        """Empty for a built-in network."""
        return [sources_of(self.variant.file)] if self.variant.file else []

    @cached_property
    def _untraced_sources(self) -> list[Sources]:
        measures = [sources_of(own.file) for own in self.design.user_measures if own.file]
        return self._model_sources + measures if self._has_untraced_methods else measures

    @property
    def watched(self) -> list[str]:
        """The source files of the untraced code."""
        return sorted({path for sources in self._untraced_sources for path in sources.paths})

    def forms_in(self, box: Box) -> dict[str, str]:
        """`Label.forms`: for each form in a box, a hash of its code by a hash of its values.

        Each form is traced by itself, so adding a value to an axis keeps the other values' hashes.
        """
        found = {}
        for form in _forms(self.variant, box):
            text = json.dumps(form, sort_keys=True)
            if text not in self._form_digests:
                self._form_digests[text] = self._form_digest(form, box)
            found[digest(text)] = self._form_digests[text]
        return found

    def _form_digest(self, form: dict[str, Any], box: Box) -> str:
        design = self._designs_by_weights.setdefault(form.get("weights"), replace(self.design))
        traits = design.traits(box.at(0) | form)
        untraced = [sources.digest for sources in self._untraced_sources]
        built_in = _built_in_code(self.variant) if self._has_untraced_methods else ""
        return digest(traits.digest, list(traits.state.items()), untraced, built_in)

    def probed(self, box: Box) -> str:
        """The runs of a box that are probed, as JSON; empty if all the user's code is traced."""
        return json.dumps(probes.probed_part(box).to_json()) if self._untraced_sources else ""

    def returned_in(self, box: Box) -> str:
        """A hash of what the untraced methods and the user's measures return in a probed box."""
        measured = []
        if self.design.user_measures:
            places = probes.diagonal(box)
            chosen = places[probes.spread_indices(len(places), _MEASURED_RUNS)]
            measured = [self._measured(box, place) for place in chosen.tolist()]
        return digest(probes.returned_digest(self.design, box), measured)

    def _measured(self, box: Box, place: int) -> str:
        """A hash of the user's measures of one short run."""
        # Other studies are planned without the engine.
        from adnn.study.orbits import learn_variables
        from adnn.study.simulate import simulate

        design = replace(
            self.design,
            transient=min(self.design.transient, _MEASURED_STEPS),
            steps=min(self.design.steps, _MEASURED_STEPS),
        )
        one_run = {axis: [values[box.index(axis, place)]] for axis, values in box.values.items()}
        try:
            # A short run may have other labels than the study's, as the frequencies of a spectrum.
            measures = [
                learn_variables(replace(own, variables={}), design, box, place)
                for own in design.user_measures
            ]
            design = replace(design, user_measures=measures)
            found = simulate(design, replace(box, values=one_run), 1, progress=lambda runs: None)
        except InputError:  # If a run of the study fails so, its job says where.
            return ""
        names = [name for own in design.user_measures for name in own.variables]
        return probes.values_digest([found[name] for name in names])

    @cached_property
    def files(self) -> dict[str, str | None]:
        """The hashes of the user's files as they are now. A job stops if one has changed."""
        files: dict[str, str | None] = {}
        for sources in self._model_sources + self._untraced_sources:
            files |= sources.others
        if self.variant.file:
            files |= self._check_second_loading(self.variant.file)
        return files

    def _check_second_loading(self, file: UserFile) -> dict[str, str]:
        """Load the model as each job will, see that it is the same, and hash the files it reads."""
        again, read_on_loading = _loaded_again(file)
        twin = replace(self.variant, cls=again.definition(self.variant.name))
        box = probes.probed_part(self.box)

        def digests_of(design: Design) -> tuple[str, str]:
            return design.traits(box.at(0)).digest, probes.returned_digest(design, box)

        paths = sources_of(file).paths
        with OpenedFiles(paths) as opened:
            of_twin = digests_of(replace(self.design, variant=twin))
        if of_twin != digests_of(self.design):
            raise InputError(
                f"{file.path}: {self.variant.name} is another model each time that it is "
                "loaded, so jobs would disagree; give any random numbers in it a seed"
            )
        return read_on_loading | opened.by(paths)


def _forms(variant: Variant, box: Box) -> Iterator[dict[str, Any]]:
    """Each combination that a box has of the weights and of the parameters that are not real."""
    names = {*variant.parameters, "weights"} - set(variant.reals)
    # Listed points have several columns along one axis, whose values change together.
    columns_by_axis: dict[str, dict[str, list[Any]]] = {}
    for name, (axis, values) in box.columns.items():
        if name in names:
            columns_by_axis.setdefault(axis, {})[name] = values.tolist()
    rows_by_axis = []
    for columns in columns_by_axis.values():
        distinct = dict.fromkeys(zip(*columns.values(), strict=True))
        rows_by_axis.append([dict(zip(columns, row, strict=True)) for row in distinct])
    for rows in product(*rows_by_axis):
        yield {name: value for row in rows for name, value in row.items()}


@cache
def _loaded_again(file: UserFile) -> tuple[UserFile, dict[str, str]]:
    """The file run afresh, and the hashes of the files that it read meanwhile."""
    paths = sources_of(file).paths
    with OpenedFiles(paths) as opened:
        again = UserFile(file.path, file.text)
    return again, opened.by(paths)


@cache
def _built_in_code(variant: Variant) -> str:
    """A hash of the modules that define the built-in networks which a class is or derives from.

    Other networks in those modules are left out, so that an edit to them reruns nothing here.
    """
    bases = [base for base in variant.cls.__mro__ if base in BUILT_IN.values()]
    others = {network.__name__ for network in BUILT_IN.values() if network not in bases}
    digests = []
    for file in dict.fromkeys(map(inspect.getfile, bases)):
        tree = ast.parse(Path(file).read_bytes())
        tree.body = [node for node in tree.body if getattr(node, "name", "") not in others]
        digests.append(code_digest(tree))
    return digest(digests)
