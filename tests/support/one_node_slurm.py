"""A real, throwaway Slurm of one node, on loopback and without privileges.

`python tests/support/one_node_slurm.py COMMAND...` runs a command against it. It has no
authentication, so start it only on a machine whose users you trust.
"""

import getpass
import ipaddress
import os
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

SETTINGS = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmUser={user}
SlurmdUser={user}
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthType=auth/none
CredType=cred/none
StateSaveLocation={folder}
SlurmdSpoolDir={folder}
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
AccountingStorageType=accounting_storage/none
MpiDefault=none
SelectType=select/cons_tres
SlurmdParameters=config_overrides
MinJobAge=300
NodeName={host} NodeAddr=127.0.0.1 CPUs=4 RealMemory=16000
PartitionName=main Nodes={host} Default=YES State=UP
"""


def obstacle():
    """Why the cluster cannot be started here, or None."""
    if not all(map(shutil.which, ["slurmctld", "slurmd", "slurmstepd", "sbatch"])):
        return "Slurm is not installed"
    if os.geteuid() == 0:
        return "the test cluster must not run as root"
    if not ipaddress.ip_address(socket.gethostbyname(socket.gethostname())).is_loopback:
        return "Slurm would listen on the host name's address, which is not a loopback one"
    return None


def free_ports():
    with (
        socket.create_server(("127.0.0.1", 0)) as one,
        socket.create_server(("127.0.0.1", 0)) as two,
    ):
        return one.getsockname()[1], two.getsockname()[1]


def is_idle(how):
    """Whether the node is up, and waits for jobs."""
    return "idle\n" in subprocess.run(["sinfo", "-ho", "%T"], capture_output=True, **how).stdout


@contextmanager
def slurm():
    """Yield the environment variables that lead Slurm's commands to the cluster."""
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        host, user = socket.gethostname().partition(".")[0], getpass.getuser()
        settings = SETTINGS.format(host=host, user=user, ports=free_ports(), folder=folder)
        if plugins := os.environ.get("SLURM_PLUGINS"):
            settings += f"PluginDir={plugins}\n"
        own = {"SLURM_CONF": f"{folder}/slurm.conf"}
        Path(own["SLURM_CONF"]).write_text(settings)
        # Snakemake's plugin hides SLURM_CONF from srun, so the real srun is told again.
        srun = Path(folder, "bin/srun")
        srun.parent.mkdir()
        real = shlex.join(["env", f"SLURM_CONF={own['SLURM_CONF']}", shutil.which("srun")])
        srun.write_text(f'#!/bin/sh\nexec {real} "$@"\n')
        srun.chmod(0o700)
        own["PATH"] = f"{srun.parent}{os.pathsep}{os.environ['PATH']}"
        how = {"env": os.environ | own, "text": True}
        for daemon in (["slurmctld", "-D"], ["slurmd", "-D", "-d", shutil.which("slurmstepd")]):
            process = stack.enter_context(subprocess.Popen(daemon, **how))
            stack.callback(process.terminate)
        deadline = time.monotonic() + 60
        while not is_idle(how):
            if time.monotonic() > deadline:
                raise TimeoutError("the Slurm node did not come up")
            time.sleep(0.5)
        stack.callback(subprocess.run, ["scancel", "--user", user], **how)
        yield own


if __name__ == "__main__":
    if reason := obstacle():
        sys.exit(reason)
    with slurm() as variables:
        sys.exit(subprocess.call(sys.argv[1:], env=os.environ | variables))
