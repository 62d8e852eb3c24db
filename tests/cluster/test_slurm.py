"""A real one-node SLURM with declared GPUs. It has no network, so its jobs are offline."""

import os
import re
import shutil
import stat
import tempfile
from pathlib import Path

import pytest

from bigotok.model_files import model_folder, resolve
from bigotok.study.model import Model
from support.checkout import SUMMARY, wait_for
from support.needs import SMOL, need
from support.sandbox import Sandbox

CONFIGURATION = """\
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket={0}/munge.socket
StateSaveLocation={0}/state
SlurmdSpoolDir={0}/spool
SlurmctldPidFile={0}/slurmctld.pid
SlurmdPidFile={0}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
ReturnToService=2
KillWait=5
MinJobAge=3600
GresTypes=gpu
NodeName=localhost NodeAddr=127.0.0.1 CPUs=32 RealMemory=256000 Gres=gpu:a100:2,gpu:hopper:2
PartitionName=other Nodes=ALL Default=YES MaxTime=INFINITE State=UP
PartitionName=gpu Nodes=ALL MaxTime=INFINITE State=UP
"""


class Slurm(Sandbox):
    def boot(self):
        folder = self.folder
        (folder / "slurm.conf").write_text(CONFIGURATION.format(folder))
        cards = (("a100", "0-1"), ("hopper", "2-3"))
        (folder / "gres.conf").write_text("".join(f"Name=gpu Type={t} File={folder}/gpu[{n}]\n" for t, n in cards))
        for number in range(4):
            os.mknod(folder / f"gpu{number}", stat.S_IFCHR | 0o666, os.makedev(1, 3))
        # The plugin strips SLURM_CONF before it calls srun. Putting it back here leaves /etc/slurm alone.
        (folder / "srun").write_text(f'#!/bin/sh\nSLURM_CONF={folder}/slurm.conf exec {shutil.which("srun")} "$@"\n')
        (folder / "srun").chmod(0o755)
        self.run("mungekey", "-c", "-k", folder / "munge.key")
        files = [f"--{option}={folder}/munge.{name}" for option, name in MUNGE_FILES.items()]
        self.start("munged", "munged", "-F", "-f", *files)
        wait_for((folder / "munge.socket").exists, "munged")
        self.start("slurmctld", "slurmctld", "-D")
        self.start("slurmd", "slurmd", "-D")
        wait_for(lambda: "idle" in self.run("sinfo", check=False), "the node")

    def jobs(self):
        """As the controller has them, oldest first."""
        lines = self.run("scontrol", "--oneliner", "--details", "show", "jobs").splitlines()
        jobs = [dict(re.findall(r"(?<!\S)([\w/:]+)=(\S*)", line)) for line in lines if line.startswith("JobId")]
        return sorted(jobs, key=lambda job: int(job["JobId"]))


MUNGE_FILES = {"key-file": "key", "socket": "socket", "pid-file": "pid", "seed-file": "seed"}


@pytest.fixture
def slurm(checkout):
    programs = ("munged", "slurmctld", "slurmd", "sbatch")
    need(all(map(shutil.which, programs)), "needs SLURM: apt-get install slurmctld slurmd slurm-client munge")
    with tempfile.TemporaryDirectory() as name:  # a socket's path must be short
        settings = {"SLURM_CONF": f"{name}/slurm.conf", "PATH": f"{name}:{os.environ['PATH']}"}
        with Slurm(Path(name), settings) as cluster:
            cluster.boot()
            checkout.prefix = cluster.prefix
            site = {"BIGOTOK_PARTITION": "gpu", "BIGOTOK_GPUS": "a100-40gb=a100,h100=hopper", "HF_HUB_OFFLINE": "1"}
            checkout.environment |= settings | site
            yield cluster


def test_a_real_model_runs_data_parallel_on_two_gpus_to_the_report(slurm, checkout):
    model_folder(Model(id=SMOL), resolve(Model(id=SMOL)), weights=True)
    model = {"id": SMOL, "backend": "transformers", "device": "cpu", "max_tokens": 24}
    placed = model | {"gpus": 2, "gpu_type": "h100", "parallel": "data"}
    checkout.study(models={"m": placed}, benchmarks={"arithmetic": {"limit": 7}}, strategies=["vanilla_io", "cot_sc2"])
    checkout.snakemake("--profile", "slurm")

    assert (checkout.folder / "results/t/report.html").exists()
    (job,) = slurm.jobs()  # the cheap rules did not queue
    wanted = {"JobState": "COMPLETED", "Partition": "gpu", "NumNodes": "1", "NumTasks": "1", "Restarts": "0"}
    assert job.items() >= wanted.items()
    assert job["TresPerJob"].endswith("gpu:hopper:2")
    assert [(engine["devices"], engine["calls"]) for engine in checkout.receipts()] == [("2", 12), ("3", 9)]
    assert len(checkout.stored()) == 21  # had the job run twice, each call would be stored twice
    for strategy in ("vanilla_io", "cot_sc2"):
        assert list(checkout.cell(f"m/arithmetic/{strategy}").item_id) == [f"arithmetic/{i}" for i in range(7)]


def test_scancel_and_a_time_limit_each_end_in_a_resubmission_that_resumes(slurm, checkout, tiny):
    checkout.flush_often()
    slow = tiny | {"max_tokens": 40, "batch_size": 1, "gpus": 1, "device": "cpu"}
    checkout.study(models={"m": slow}, benchmarks={"arithmetic": {"limit": 100}}, strategies=["cot_sc3"])

    def generating(attempt):
        wait_for(lambda: len(slurm.jobs()) == attempt, f"attempt {attempt}")
        before = len(checkout.stored())
        wait_for(lambda: len(checkout.stored()) > before, f"attempt {attempt} to generate")
        return slurm.jobs()[-1]["JobId"]

    with checkout.started(SUMMARY, "--profile", "slurm", "--slurm-init-seconds-before-status-checks", "2") as process:
        slurm.run("scancel", generating(1))
        second = generating(2)
        slurm.run("scancel", "--signal=STOP", second)  # holds it in mid-generation, however fast the machine
        slurm.run("scontrol", "update", f"JobId={second}", "TimeLimit=1")
        wait_for(lambda: len(slurm.jobs()) == 3, "attempt 3")
        kept = len(checkout.stored())
        assert process.wait() == 0, checkout.output()

    jobs = slurm.jobs()
    assert [job["JobState"] for job in jobs] == ["CANCELLED", "TIMEOUT", "COMPLETED"]
    assert jobs[0]["TimeLimit"] < jobs[2]["TimeLimit"]
    assert [engine["calls"] for engine in checkout.receipts()] == [300 - kept]
    assert len(set(checkout.stored())) == len(checkout.stored()) == 300
