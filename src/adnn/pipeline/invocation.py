"""How Snakemake was called. No other module looks at its `workflow` object, and none changes it.

What the command line asks to run is known only once Snakemake builds its graph of jobs, so
`executes`, `is_local`, `uses_job_arrays` and `forces` are for input functions.
"""

import sys
from pathlib import Path
from typing import Any

from adnn.base.fingerprint import digest


class Invocation:
    def __init__(self, workflow: Any) -> None:
        self._workflow = workflow
        # The prefix and the config of a module are known only while its Snakefile is being read.
        self.results = Path(workflow.modifier.modify_path("results"))
        self.has_module_config: bool = workflow.modifier.skip_configfile

    @property
    def run_file_variable(self) -> str:
        """The environment variable that leads a cluster's jobs to their run file.

        Each module of a workflow has its own.
        """
        return f"ADNN_RUN_{digest(str(self.results))[:8]}"

    @property
    def is_main_process(self) -> bool:
        """False where a job, such as one on a cluster, reads the Snakefile again."""
        return self._workflow.is_main_process

    @property
    def config_files(self) -> list[Path]:
        """Those that `configfile:` names, and then those on the command line, which update them."""
        given = list(self._workflow.overwrite_configfiles)
        named = self._workflow.configfiles[len(given) :]  # Snakemake lists the given ones first.
        return [Path(file) for file in [*named, *given]]

    @property
    def config_overrides(self) -> dict[str, Any]:
        """From --config."""
        return self._workflow.config_settings.config

    @property
    def uses_storage(self) -> bool:
        return self._workflow.storage_settings.default_storage_provider is not None

    @property
    def unlocks(self) -> bool:
        return "--unlock" in sys.argv

    @property
    def cores(self) -> int | None:
        """None on a cluster that sets no limit."""
        cores = self._workflow.resource_settings.cores
        return cores if isinstance(cores, int) else None

    @property
    def executes(self) -> bool:
        """False for a dry run, and for options such as --dag and --report."""
        workflow = self._workflow
        if not self.is_main_process or workflow.executor_plugin is None:
            return False
        return not (workflow.dryrun or workflow.touch)

    @property
    def is_local(self) -> bool:
        return self._workflow.local_exec

    @property
    def uses_job_arrays(self) -> bool:
        """From --slurm-array-jobs. Other executors' settings have no such field."""
        return bool(getattr(self._workflow.executor_settings, "array_jobs", None))

    def forces(self, folder: Path) -> bool:
        """Whether --forceall, or --forcerun, names a rule that writes into this folder."""
        asked = self._workflow.dag_settings
        forced = (rule for rule in self._workflow.rules if rule.name in asked.forcerun)
        outputs = (Path(file) for rule in forced for file in rule.output)
        return asked.forceall or any(path.is_relative_to(folder) for path in outputs)
