"""A real one-node SLURM with declared GPUs. It has no network, so its jobs are offline."""

import os
import re
import shutil
import signal
import stat
import tempfile
from pathlib import Path

import pytest

from bigotok.backends.model import Model
from bigotok.backends.model_files import model_folder, resolve
from support.checkout import SUMMARY, wait_for
from support.needs import SMOL, need, shared, vllm_python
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
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
NodeName=localhost NodeAddr=127.0.0.1 CPUs=32 RealMemory=256000 Gres=gpu:a100:2,gpu:hopper:2
PartitionName=other Nodes=ALL Default=YES MaxTime=INFINITE State=UP
PartitionName=gpu Nodes=ALL MaxTime=INFINITE State=UP
PartitionName=urgent Nodes=ALL PriorityTier=2 MaxTime=INFINITE State=UP
"""


class Slurm(Sandbox):
    def boot(self):
        """Configure and start the daemons, with copies of /dev/null as the GPUs, and wait until the node is idle."""
        folder = self.folder
        (folder / "slurm.conf").write_text(CONFIGURATION.format(folder))
        (folder / "gres.conf").write_text(
            f"Name=gpu Type=a100 File={folder}/gpu[0-1]\nName=gpu Type=hopper File={folder}/gpu[2-3]\n"
        )
        for number in range(4):
            os.mknod(folder / f"gpu{number}", stat.S_IFCHR | 0o666, os.makedev(1, 3))
        self.run("mungekey", "-c", "-k", folder / "munge.key")
        files = [f"--{option}={folder}/munge.{name}" for option, name in MUNGE_FILES.items()]
        self.start("munged", "munged", "-F", "-f", *files)
        wait_for((folder / "munge.socket").exists, "munged")
        self.start("slurmctld", "slurmctld", "-D")
        # In a PID namespace of its own, slurmd can signal nothing but its jobs, and they all end with it.
        self.start("slurmd", "unshare", "--pid", "--kill-child", "--mount-proc", "sh", "-c", "slurmd -D & wait")
        wait_for(lambda: "idle" in self.run("sinfo", check=False), "the node")

    def preempt(self):
        """Take the whole node for a moment, from a partition of higher priority."""
        self.run("srun", "--partition=urgent", "--job-name=urgent", "--cpus-per-task=32", "true")

    def jobs(self):
        """Return Snakemake's jobs, oldest first, each as the fields that `scontrol` shows."""
        lines = self.run("scontrol", "--oneliner", "--details", "show", "jobs").splitlines()
        jobs = [dict(re.findall(r"(?<!\S)([\w/:]+)=(\S*)", line)) for line in lines if line.startswith("JobId")]
        return sorted((job for job in jobs if job["JobName"] != "urgent"), key=lambda job: int(job["JobId"]))


MODULES = Path("/usr/share/modules/init/bash")
QUICK = ("--profile", "slurm", "--slurm-init-seconds-before-status-checks", "2")
MUNGE_FILES = {"key-file": "key", "socket": "socket", "pid-file": "pid", "seed-file": "seed"}


@pytest.fixture
def slurm(checkout):
    programs = ("munged", "slurmctld", "slurmd", "sbatch")
    need(all(map(shutil.which, programs)), "needs SLURM: apt-get install slurmctld slurmd slurm-client munge")
    with tempfile.TemporaryDirectory() as name:  # a socket's path must be short
        settings = {"SLURM_CONF": f"{name}/slurm.conf"}  # which the plugin strips inside a job
        with Slurm(Path(name), settings) as cluster:
            cluster.boot()
            checkout.prefix = cluster.prefix
            site = {"BIGOTOK_PARTITION": "gpu", "BIGOTOK_GPUS": "a100-40gb=a100,h100=hopper", "HF_HUB_OFFLINE": "1"}
            checkout.environment |= settings | site
            yield cluster


def devices_and_calls(checkout):
    """Return the GPUs and the number of calls of each engine that ran."""
    return [(engine["devices"], engine["calls"]) for engine in checkout.receipts()]


def test_the_papers_strategies_run_on_gsm8k_and_a_real_vllm_to_the_report(slurm, checkout):
    """The greedy strategies also run on transformers, which must write the same replies."""
    model_folder(Model(id=SMOL), resolve(Model(id=SMOL)), weights=True)
    checkout.environment["BIGOTOK_VLLM_PYTHON"] = vllm_python()
    model = {"id": SMOL, "device": "cpu", "max_tokens": 64, "cache_gb": 1}
    models = {
        "vllm": model | {"backend": "vllm", "gpus": 1, "strategies": ["cot_sc5", "cot_sc10"]},
        "plain": model | {"backend": "transformers", "gpus": 2, "gpu_type": "h100", "parallel": "data"},
    }
    greedy = ["vanilla_io", "zeroshot_cot", "vanilla_fewshot", "fewshot_cot"]
    gsm8k = {"path": str(shared("data/gsm8k").resolve()), "limit": 4}
    checkout.study(models=models, benchmarks={"gsm8k": gsm8k}, strategies=greedy)
    output = checkout.snakemake(*QUICK)

    rules = {"generate", "filter", "score", "aggregate", "validate", "decide", "tabulate", "draw", "report"}
    assert rules <= set(re.findall(r"Finished jobid: \d+ \(Rule: (\w+)\)", output))
    assert (checkout.folder / "results/t/report.html").exists()
    jobs = slurm.jobs()  # the cheap rules did not queue
    wanted = {"JobState": "COMPLETED", "Partition": "gpu", "NumNodes": "1", "NumTasks": "1", "Restarts": "0"}
    assert [job.items() >= wanted.items() for job in jobs] == [True, True]
    assert sorted(job["TresPerJob"].partition("gpu:")[2] for job in jobs) == ["a100:1", "hopper:2"]
    assert sorted(devices_and_calls(checkout)) == [("0", 56), ("2", 8), ("3", 8)]  # SC5's chains are among SC10's
    assert len(checkout.stored()) == 72  # had a job run twice, its calls would be stored twice

    summary = checkout.summary().query("model == 'vllm'").set_index("strategy")
    assert summary.n_items.to_dict() == dict.fromkeys([*greedy, "cot_sc5", "cot_sc10"], 4)
    chains = checkout.cell("vllm/gsm8k/cot_sc10", "calls")
    assert chains.groupby("item_id").text.nunique().min() > 1

    equal = []
    for strategy in greedy:
        of_vllm, of_transformers = (checkout.cell(f"{name}/gsm8k/{strategy}", "calls") for name in models)
        assert of_vllm.engine.str.startswith("vllm").all()
        assert list(of_vllm.tokens_in) == list(of_transformers.tokens_in)
        equal += list((of_vllm.text == of_transformers.text) & (of_vllm.tokens_out == of_transformers.tokens_out))
    print(f"{sum(equal)} of {len(equal)} greedy replies are equal")
    assert sum(equal) >= 14


def test_a_job_that_vllm_would_refuse_to_start_is_never_submitted(slurm, checkout, tiny):
    checkout.environment["BIGOTOK_VLLM_PYTHON"] = vllm_python()
    checkout.study(
        models={"m": tiny | {"backend": "vllm", "device": "cpu", "engine_args": {"quantization": "none-such"}}}
    )
    output = checkout.snakemake(SUMMARY, *QUICK, fails=True)
    refusal = r"models\.m: vLLM \S+ refuses .*none-such"
    assert re.search(f"Stopped: {refusal}", output[-2000:])
    assert not slurm.jobs()
    assert re.search(f"1 failed: {refusal}", checkout.run("bigotok", "status"))


@pytest.fixture
def generating(slurm, checkout, tiny):
    """Write a study of 300 slow calls, and return a function that waits for an attempt to store one.

    The function takes the attempt's number, and returns the id of its job.
    """
    checkout.flush_often()
    slow = tiny | {"max_tokens": 40, "batch_size": 1, "gpus": 1, "device": "cpu"}
    checkout.study(models={"m": slow}, benchmarks={"arithmetic": {"limit": 100}}, strategies=["cot_sc3"])

    def wait(attempt):
        wait_for(lambda: len(slurm.jobs()) == attempt, f"attempt {attempt}")
        before = len(checkout.stored())
        wait_for(lambda: len(checkout.stored()) > before, f"attempt {attempt} to generate")
        return slurm.jobs()[-1]["JobId"]

    return wait


def test_scancel_and_a_time_limit_each_end_in_a_resubmission_that_resumes(slurm, checkout, generating):
    with checkout.started(SUMMARY, *QUICK) as process:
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


def test_a_preempted_job_resumes_whether_slurm_cancels_or_requeues_it(slurm, checkout, generating):
    with checkout.started(SUMMARY, *QUICK) as process:
        generating(1)
        slurm.preempt()
        slurm.run("scontrol", "update", "PartitionName=gpu", "PreemptMode=REQUEUE")
        second = generating(2)
        slurm.preempt()
        wait_for(lambda: slurm.jobs()[-1]["JobState"] == "PENDING", "the requeue")
        kept = len(checkout.stored())
        slurm.run("scontrol", "update", f"JobId={second}", "StartTime=now")  # SLURM would hold it for two minutes
        assert process.wait() == 0, checkout.output()

    assert [(job["JobState"], job["Restarts"]) for job in slurm.jobs()] == [("PREEMPTED", "0"), ("COMPLETED", "1")]
    assert [engine["calls"] for engine in checkout.receipts()] == [300 - kept]
    assert len(set(checkout.stored())) == len(checkout.stored()) == 300


def test_after_a_dropped_connection_the_same_command_waits_for_the_first_job(slurm, checkout, generating):
    with checkout.started(SUMMARY, *QUICK) as process:
        first = generating(1)
        slurm.run("scontrol", "suspend", first)  # so that it outlasts the second start, however fast the machine
        os.killpg(process.pid, signal.SIGHUP)
        process.wait()
    with checkout.started(SUMMARY, *QUICK) as process:
        wait_for(lambda: f"scancel {first}" in checkout.output() or len(slurm.jobs()) > 1, "the second run")
        slurm.run("scontrol", "resume", first)
        assert process.wait() == 0, checkout.output()
    assert [job["JobState"] for job in slurm.jobs()] == ["COMPLETED"]
    assert len(checkout.stored()) == 300
    assert list(checkout.summary().n_items) == [100]


SITE_PROFILE = """\
executor: slurm
use-envmodules: true
default-resources: {slurm_partition: other, mem_mb_per_cpu: 800, runtime: 5, gres: "gpu:a100:1"}
set-resources:
  generate: {slurm_partition: gpu, gres: "gpu:hopper:2", runtime: 77}
"""


def test_a_sites_profile_wins_and_the_engines_follow_its_allocation(slurm, checkout, tiny):
    (checkout.folder / "site").mkdir()
    (checkout.folder / "site" / "config.yaml").write_text(SITE_PROFILE)
    checkout.environment["BIGOTOK_PARTITION"] = "urgent"
    checkout.study(models={"m": tiny | {"device": "cpu", "gpus": 1}}, benchmarks={"arithmetic": {"limit": 5}})
    checkout.snakemake(SUMMARY, *QUICK, "--profile", "site")
    (job,) = slurm.jobs()
    assert (job["Partition"], job["TimeLimit"], job["MinMemoryCPU"]) == ("gpu", "01:17:00", "800M")
    assert job["TresPerNode"].endswith("gpu:hopper:2")
    assert "TresPerJob" not in job  # --gres, and no --gpus
    assert int(job["NumCPUs"]) * 800 >= 2 * 8400  # the memory of two engines
    assert devices_and_calls(checkout) == [("2", 3), ("3", 2)]


def test_the_engines_follow_an_allocation_that_changed_in_the_queue(slurm, checkout, tiny):
    checkout.study(models={"m": tiny | {"device": "cpu", "gpus": 1}}, benchmarks={"arithmetic": {"limit": 5}})
    slurm.run("scontrol", "update", "PartitionName=gpu", "State=DOWN")
    with checkout.started(SUMMARY, *QUICK, "--set-resources", "generate:gres=gpu:hopper:1") as process:
        (job,) = wait_for(slurm.jobs, "the job")
        slurm.run("scontrol", "update", f"JobId={job['JobId']}", "Gres=gpu:hopper:2")
        slurm.run("scontrol", "update", "PartitionName=gpu", "State=UP")
        assert process.wait() == 0, checkout.output()
    assert devices_and_calls(checkout) == [("2", 3), ("3", 2)]


def test_check_site_reports_from_a_job_that_gets_vllm_from_a_module(slurm, checkout, tiny):
    need(MODULES.exists(), "needs environment modules: apt-get install environment-modules")
    folder = Path(vllm_python()).parent
    (checkout.folder / "modules").mkdir()
    (checkout.folder / "modules" / "vllm").write_text(f"#%Module\nprepend-path PATH {folder}\n")
    checkout.environment |= {"MODULEPATH": str(checkout.folder / "modules"), "BIGOTOK_MODULES": "vllm"}
    checkout.prefix = [*slurm.prefix, "bash", "-c", f'source {MODULES} && exec "$@"', "-"]
    checkout.study(models={"m": tiny | {"backend": "vllm", "device": "cpu", "gpus": 2, "gpu_type": "h100"}})
    output = checkout.snakemake("check_site", *QUICK, "--sdm", "env-modules")

    (job,) = slurm.jobs()
    assert job["TresPerJob"].endswith("gpu:hopper:2")
    assert job["TimeLimit"] <= "00:16:00"
    lines = [
        "Driver  none",
        "CUDA_VISIBLE_DEVICES: 2,3",
        f"Python  {folder}/python",
        "Engine  vllm 0.",
        "Cache   ok",
        "Store   ok",
    ]
    for line in lines:
        assert line in output
    assert "This site can run the study." in output
    assert not list(checkout.folder.glob("store/**/*"))
    assert not (checkout.folder / "results/t/prepared").exists()
