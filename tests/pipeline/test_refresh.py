"""`adnn init --refresh` brings in what a release has changed, and keeps what the user has."""

import shutil

import pytest
import yaml
from snakemake.cli import parse_args

from adnn.pipeline import template
from adnn.pipeline.cli import main

from support import CLONE
from support.folder import edit

SLURM, GENERIC = "profiles/slurm/config.yaml", "profiles/cluster-generic/config.yaml"
DEFAULT, JOBSCRIPT = "profiles/default/config.yaml", "profiles/cluster-generic/jobscript.sh"
SITE = "# Ask Ada for more hours.\ndefault-resources:\n  slurm_partition: long # or short\n"


@pytest.fixture
def release(tmp_path, monkeypatch):
    """The shipped files, for a test to change. The working folder is a study made from them."""
    shipped = tmp_path / "shipped"
    shutil.copytree(CLONE / "profiles", shipped / "profiles")
    for name in ("Snakefile", "config.yaml"):
        shutil.copy(CLONE / name, shipped)
    monkeypatch.setattr(template, "workflow_folder", lambda: shipped)
    monkeypatch.setattr(template, "config_schema", lambda: "{}")
    main(["init", str(tmp_path / "study")])
    monkeypatch.chdir(tmp_path / "study")
    return shipped


@pytest.fixture
def study(release, tmp_path):
    return tmp_path / "study"


def refresh(study):
    """The files that the command has left for the user to compare."""
    main(["init", "--refresh", str(study)])
    return sorted(str(path.relative_to(study).with_suffix("")) for path in study.rglob("*.new"))


def test_snakemake_reads_the_sites_settings_and_the_releases(study, release):
    pytest.importorskip("snakemake_executor_plugin_slurm", reason="it needs the `cluster` extra")
    edit(study / SLURM, "jobs: 100\n", f"jobs: 20\n{SITE}")
    edit(study / SLURM, "local-cores: 2\n", "")
    edit(release / SLURM, "latency-wait: 60", "latency-wait: 90\nkeep-going: true")
    edit(release / SLURM, "retries: 2 # Each retry asks for more time and memory.\n", "")
    assert not refresh(study)
    _, read = parse_args(["--profile", "profiles/slurm"])
    assert (read.jobs, read.latency_wait, read.keep_going, read.retries) == (20, 90, True, 0)
    assert "slurm_partition" in read.default_resources
    text = (study / SLURM).read_text()
    assert SITE in text and "local-cores" not in text and "# Each retry asks" in text
    assert not refresh(study) and (study / SLURM).read_text() == text


def test_a_setting_of_several_lines_is_renewed(study, release):
    edit(study / GENERIC, "jobs: 100", "jobs: 20")
    edit(release / GENERIC, "qsub -V -j oe", "qsub -V -k oe")
    assert not refresh(study)
    expected = yaml.safe_load((release / GENERIC).read_text()) | {"jobs": 20}
    assert yaml.safe_load((study / GENERIC).read_text()) == expected


@pytest.mark.parametrize(
    ("name", "old", "mine", "theirs"),
    [
        (GENERIC, "qsub -V -j", "qsub -q long -V -j", "qsub -V -k"),
        (GENERIC, "-pe smp", "-pe mpi", "-pe omp"),
        (JOBSCRIPT, "{exec_job}", "module load python\n{exec_job}", "umask 077\n{exec_job}"),
    ],
)
def test_where_both_have_changed_the_users_version_stays(study, release, name, old, mine, theirs):
    edit(study / name, old, mine)
    text = (study / name).read_text()
    assert not refresh(study)
    edit(release / name, old, theirs)
    assert refresh(study) == [name] and (study / name).read_text() == text
    assert theirs in (study / f"{name}.new").read_text()


def test_a_file_without_edits_is_replaced(study, release):
    edit(release / JOBSCRIPT, "{exec_job}", "umask 077\n{exec_job}")
    main(["init", "."])
    assert "umask" not in (study / JOBSCRIPT).read_text()
    assert not refresh(study) and "umask" in (study / JOBSCRIPT).read_text()


def test_a_folder_of_an_earlier_release_has_no_originals(study, release):
    (study / "profiles/.originals.json").unlink()
    edit(study / SLURM, "jobs: 100\n", f"jobs: 100\n{SITE}")
    (study / DEFAULT).write_text("cores: 8\n# logger: adnn")
    assert refresh(study) == [DEFAULT]
    slurm, default = (yaml.safe_load((release / name).read_text()) for name in (SLURM, DEFAULT))
    del default["logger"]
    assert yaml.safe_load((study / SLURM).read_text()) == slurm | yaml.safe_load(SITE)
    assert yaml.safe_load((study / DEFAULT).read_text()) == default | {"cores": 8}


@pytest.mark.parametrize("text", [b"jobs: [", b"mine", b"{jobs: 5}", b"  jobs: 5", b"# caf\xe9"])
def test_a_profile_that_cannot_be_merged_is_left_alone(study, release, text):
    (study / SLURM).write_bytes(text)
    edit(release / SLURM, "jobs: 100", "jobs: 100\nkeep-going: true")
    assert refresh(study) == [SLURM] and (study / SLURM).read_bytes() == text
