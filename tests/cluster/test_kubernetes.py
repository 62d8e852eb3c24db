"""A real API server, scheduler, controllers and S3 store, with pods run by a stand-in: `make test-kubernetes`."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from support.checkout import wait_for
from support.needs import ROOT, need
from support.sandbox import Sandbox

pytestmark = pytest.mark.kubernetes
PROGRAMS = ROOT / ".venv" / "kubernetes" / "bin"
KEYS = {
    "AWS_ACCESS_KEY_ID": "test",
    "AWS_SECRET_ACCESS_KEY": "not-a-secret",
    "AWS_ENDPOINT_URL": "http://127.0.0.1:8333",
}
NODE_CAPACITY = {"cpu": "32", "memory": "256Gi", "pods": "10", "ephemeral-storage": "100Gi", "nvidia.com/gpu": "2"}
VOLUME = {"accessModes": ["ReadWriteMany"], "storageClassName": ""}
OBJECTS = [
    ("Node", "gpu-1", {"status": {"capacity": NODE_CAPACITY, "allocatable": NODE_CAPACITY}}),
    ("PersistentVolume", "cache", {"spec": VOLUME | {"capacity": {"storage": "1Ti"}, "hostPath": {"path": "/none"}}}),
]


class Cluster(Sandbox):
    """A Kubernetes control plane with one declared GPU node, and an S3 store, all in a sandbox."""

    def kubectl(self, *arguments, **options):
        return self.run(PROGRAMS / "kubectl", *arguments, **options)

    def python(self, code):
        return self.run(sys.executable, "-c", f"import boto3; s3 = boto3.client('s3'); {code}", check=False)

    def boot(self):
        self.start_s3()
        self.start_control_plane()
        for kind, name, body in OBJECTS:
            described = {"apiVersion": "v1", "kind": kind, "metadata": {"name": name}} | body
            self.kubectl("create", "-f", "-", input=json.dumps(described))
        profile = ROOT / "profiles" / "kubernetes"
        self.kubectl("apply", "-f", profile / "cache-volume.yaml")
        beta_policy = (profile / "shm-policy.yaml").read_text().replace("k8s.io/v1", "k8s.io/v1beta1")  # for 1.34
        self.kubectl("apply", "-f", "-", input=beta_policy)
        self.kubectl("label", "node", "gpu-1", "node.kubernetes.io/instance-type=h100-node")
        self.kubectl("taint", "node", "gpu-1", "node.kubernetes.io/not-ready-")
        self.start("kubelet", sys.executable, ROOT / "tests" / "support" / "kubelet.py", self.folder)
        wait_for(lambda: self.python("print(s3.create_bucket(Bucket='bucket'))"), "the S3 store")

    def start_s3(self):
        keys = {"accessKey": KEYS["AWS_ACCESS_KEY_ID"], "secretKey": KEYS["AWS_SECRET_ACCESS_KEY"]}
        identity = {"name": "test", "credentials": [keys], "actions": ["Admin", "Read", "List", "Write"]}
        (self.folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        options = (
            "-ip=127.0.0.1 -master.telemetry=false -master.volumeSizeLimitMB=64 -volume.max=50 -s3 -s3.config=s3.json"
        )
        self.start("weed", PROGRAMS / "weed", "server", f"-dir={self.folder}", *options.split())

    def start_control_plane(self):
        self.run("openssl", "genrsa", "-out", self.folder / "accounts.key", "2048")
        (self.folder / "tokens.csv").write_text("test,admin,1,system:masters\n")
        self.kubectl("config", "set-cluster", "c", "--server=https://127.0.0.1:6443", "--insecure-skip-tls-verify")
        self.kubectl("config", "set-credentials", "u", "--token=test")
        self.kubectl("config", "set-context", "c", "--cluster=c", "--user=u")
        self.kubectl("config", "use-context", "c")
        self.start("etcd", PROGRAMS / "etcd")
        server = (
            "--etcd-servers=http://127.0.0.1:2379 --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --cert-dir=. "
            "--token-auth-file=tokens.csv --service-account-key-file=accounts.key --service-account-issuer=test "
            "--service-account-signing-key-file=accounts.key --endpoint-reconciler-type=none "
            "--service-cluster-ip-range=127.1.0.0/24 --feature-gates=MutatingAdmissionPolicy=true "
            "--runtime-config=admissionregistration.k8s.io/v1beta1=true"
        )
        self.start("apiserver", PROGRAMS / "kube-apiserver", *server.split())
        wait_for(lambda: self.kubectl("get", "--raw=/readyz", check=False) == "ok", "the API server")
        common = ["--kubeconfig=kubeconfig", "--leader-elect=false", "--secure-port=0"]
        self.start("scheduler", PROGRAMS / "kube-scheduler", *common)
        controllers = "--controllers=job,serviceaccount,garbagecollector,persistentvolume-binder"
        self.start("controllers", PROGRAMS / "kube-controller-manager", *common, controllers)


def test_a_study_completes_through_pods_that_share_nothing_with_the_submit_host(checkout, tiny, tmp_path_factory):
    need((PROGRAMS / "kubectl").exists(), "needs the control plane: run `make test-kubernetes`")
    folder = tmp_path_factory.mktemp("cluster")
    settings = KEYS | {"KUBECONFIG": str(folder / "kubeconfig")}
    placed = tiny | {"device": "cpu", "gpus": 2, "gpu_type": "h100"}
    checkout.study(store=None, models={"m": placed}, strategies=["vanilla_io", "cot_sc2"])
    subprocess.run(
        "git init -q && git add Snakefile rules scripts config envs profiles", shell=True, cwd=checkout.folder
    )

    with Cluster(folder, settings | {"HIDDEN": f"{checkout.folder} {ROOT / 'scripts'}"}) as cluster:
        cluster.boot()
        checkout.prefix = cluster.prefix
        checkout.environment |= settings | {"HF_TOKEN": "hf_for_tests", "BIGOTOK_GPUS": "h100=h100-node"}
        assert "Set BIGOTOK_BUCKET" in checkout.snakemake("--profile", "kubernetes", fails=True)
        checkout.environment["BIGOTOK_BUCKET"] = "s3://bucket/run"
        output = checkout.snakemake("--profile", "kubernetes")
        objects = cluster.python("print(s3.list_objects_v2(Bucket='bucket')['Contents'])")
        assert "Nothing to be done" in checkout.snakemake("--profile", "kubernetes")
        assert "2 done" in checkout.run("bigotok", "status")
        assert not json.loads(cluster.kubectl("get", "secrets", "-o", "json"))["items"]

    assert list(checkout.summary().n_items) == [3, 3]
    assert (checkout.folder / "results/t/report.html").exists()
    stored_files = re.findall(r"'run/store/([^']*[^'/])'", objects)  # SeaweedFS also lists empty folders
    assert [Path(file).suffix for file in stored_files if file.startswith("completions/")] == [".parquet"] * 2
    assert not checkout.store_files()
    records = (folder / "jobs.jsonl").read_text()
    assert "hf_for_tests" not in records + output
    failed, retried = (json.loads(line)["spec"]["template"]["spec"] for line in records.splitlines())
    (container,) = retried["containers"]
    assert container["resources"]["limits"]["nvidia.com/gpu"] == "2"
    assert container["resources"]["limits"]["memory"] != failed["containers"][0]["resources"]["limits"]["memory"]
    assert retried["nodeSelector"] == {"node.kubernetes.io/instance-type": "h100-node"}
    token = next(entry for entry in container["env"] if entry["name"] == "HF_TOKEN")
    assert "secretKeyRef" in token["valueFrom"]
    assert {"name": "bigotok-cache", "mountPath": "/cache"} in container["volumeMounts"]
    assert {"name": "shm", "mountPath": "/dev/shm"} in container["volumeMounts"]
