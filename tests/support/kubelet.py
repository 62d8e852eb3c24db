"""A stand-in for a kubelet: runs each scheduled pod's command in an empty folder, and reports its exit.

Usage: kubelet.py FOLDER. It records each Job in FOLDER/jobs.jsonl, and sabotages the first pod.
"""

import base64
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import kubernetes


def run_pod(core, pod, folder, sabotage):
    (container,) = pod.spec.containers
    home = folder / "pods" / pod.metadata.name
    (home / "workdir").mkdir(parents=True)
    environment = {"PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin", "HOME": str(home), "HF_HUB_OFFLINE": "1"}
    for variable in container.env:
        reference = variable.value_from.secret_key_ref
        secret = core.read_namespaced_secret(reference.name, "default")
        environment[variable.name] = base64.b64decode(secret.data[reference.key]).decode()
    gpus = int(container.resources.limits.get("nvidia.com/gpu", 0))
    environment["CUDA_VISIBLE_DEVICES"] = ",".join(map(str, range(gpus)))
    if sabotage:
        environment["AWS_SECRET_ACCESS_KEY"] = "wrong"
    # In a mount namespace in which the submit host's folder, and this checkout's package, are empty.
    hide = " && ".join(f"mount -t tmpfs none {path}" for path in os.environ["HIDDEN"].split())
    command = ["unshare", "--mount", "sh", "-c", f'{hide} && exec "$@"', "-", *container.command, *container.args]
    with (home / "output").open("w") as output:
        code = subprocess.run(command, cwd=home / "workdir", env=environment, stdout=output, stderr=output).returncode
    state = {"name": container.name, "image": container.image, "imageID": "", "ready": False, "restartCount": 0}
    status = {
        "phase": "Failed" if code else "Succeeded",
        "containerStatuses": [state | {"state": {"terminated": {"exitCode": code}}}],
    }
    core.patch_namespaced_pod_status(pod.metadata.name, "default", {"status": status})


def main(folder):
    kubernetes.config.load_kube_config()
    core = kubernetes.client.CoreV1Api()
    batch = kubernetes.client.BatchV1Api()
    seen = set()
    while True:
        for pod in core.list_namespaced_pod("default").items:
            if pod.spec.node_name and pod.metadata.name not in seen:
                seen.add(pod.metadata.name)
                job = batch.read_namespaced_job(pod.metadata.labels["job-name"], "default")
                with (folder / "jobs.jsonl").open("a") as record:
                    print(json.dumps(core.api_client.sanitize_for_serialization(job)), file=record)
                run_pod(core, pod, folder, sabotage=len(seen) == 1)
        time.sleep(0.5)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
