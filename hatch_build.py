"""Record the commit in what is built, so that an installed adnn can write it into its results."""

import subprocess
import tempfile
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CommitHook(BuildHookInterface):
    def initialize(self, version, build_data):
        self.folder = tempfile.TemporaryDirectory()
        if version == "editable" or not Path(self.root, ".git").exists():
            return
        command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
        commit = Path(self.folder.name, "commit")
        commit.write_bytes(subprocess.check_output(command, cwd=self.root))
        inside = "src/adnn" if self.target_name == "sdist" else "adnn"
        build_data["force_include"][str(commit)] = f"{inside}/commit"

    def finalize(self, version, build_data, artifact_path):
        self.folder.cleanup()
