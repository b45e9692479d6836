"""Copies of a study trace its model again only if that could show something else."""

from dataclasses import replace

from adnn.api.config import make_study
from adnn.study.checks import first_values


def traits(study):
    (design,) = study.designs
    return design.traits(first_values(study, design))


def test_only_copies_with_the_same_model_and_inputs_share_what_tracing_has_shown():
    study = make_study(stored="adachi")
    known = traits(study)
    assert traits(replace(study, steps=7, exponents=2)) is known
    assert traits(replace(study, seed=1)) is not known
