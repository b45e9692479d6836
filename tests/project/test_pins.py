"""pyproject.toml, constraints.txt and environment.yml agree on every system that we name."""

import tomllib

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from support.folder import CLONE

PROJECT = tomllib.loads((CLONE / "pyproject.toml").read_text())
LINUX, INTEL_MAC, ARM_MAC = ("linux", "x86_64"), ("darwin", "x86_64"), ("darwin", "arm64")


def applying(lines, system, python="3.11"):
    """The requirements among these lines that hold on a system, each with its plain name."""
    facts = {"sys_platform": system[0], "platform_machine": system[1]}
    facts |= {"python_version": python, "python_full_version": f"{python}.9"}
    wanted = [
        one for one in map(Requirement, lines) if not one.marker or one.marker.evaluate(facts)
    ]
    return [(canonicalize_name(one.name), one.specifier) for one in wanted]


def pins(system, python="3.11"):
    listed = applying((CLONE / "constraints.txt").read_text().splitlines(), system, python)
    assert len(listed) == len(dict(listed)), "a library is pinned twice"
    return {name: str(specifier).removeprefix("==") for name, specifier in listed}


@pytest.mark.parametrize("python", ["3.11", "3.12", "3.13"])
@pytest.mark.parametrize("system", [LINUX, INTEL_MAC, ARM_MAC])
def test_every_requirement_has_a_pin_within_its_bounds(system, python):
    groups = [
        PROJECT["project"]["dependencies"],
        *PROJECT["project"]["optional-dependencies"].values(),
        *PROJECT["dependency-groups"].values(),
    ]
    pinned = pins(system, python)
    for name, bounds in applying([line for group in groups for line in group], system, python):
        assert pinned[name] in bounds, name


@pytest.mark.parametrize(
    ("system", "library", "without_wheels"),
    [
        (INTEL_MAC, "numba", "0.63.0"),
        (INTEL_MAC, "netcdf4", "1.7.6"),
        (ARM_MAC, "netcdf4", "1.7.6"),
    ],
)
def test_only_macs_are_kept_from_versions_that_lack_their_wheels(system, library, without_wheels):
    def admits(system):
        wanted = applying(PROJECT["project"]["dependencies"], system)
        return all(without_wheels in bounds for name, bounds in wanted if name == library)

    assert admits(LINUX) and not admits(system)


def test_pip_keeps_what_conda_installs_on_apple_silicon():
    """Conda's builds are the only ones for its older systems."""
    listed = yaml.safe_load((CLONE / "environment.yml").read_text())["dependencies"]
    of_conda = dict(applying([line for line in listed if isinstance(line, str)], ARM_MAC))
    wanted = applying(PROJECT["project"]["dependencies"], ARM_MAC)
    shared = [(name, bounds) for name, bounds in wanted if name in of_conda]
    assert {name for name, _ in shared} == {"netcdf4", "numba", "pandas"}
    assert all(set(bounds) <= set(of_conda[name]) for name, bounds in shared)
