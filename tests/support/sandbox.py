"""A network namespace that has loopback and nothing else, for test daemons."""

import os
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

import psutil

from support.checkout import wait_for
from support.needs import need


class Sandbox:
    def __init__(self, folder, environment):
        self.folder = folder
        self.environment = os.environ | environment
        self._processes = []

    def __enter__(self):
        tools = all(map(shutil.which, ("unshare", "nsenter", "ip")))
        usable = tools and subprocess.run(["unshare", "--net", "true"], capture_output=True).returncode == 0
        need(usable, "needs root and iproute2, to make a network namespace")
        # SLURM's look-ups need an address besides 127.0.0.1.
        setup = "hostname localhost && ip link set lo up && ip addr add 127.0.0.2/8 dev lo && exec sleep infinity"
        holder = subprocess.Popen(["unshare", "--net", "--uts", "sh", "-c", setup])
        self._processes.append(holder)
        wait_for(lambda: Path(f"/proc/{holder.pid}/comm").read_text() == "sleep\n", "the namespace")
        self.prefix = ["nsenter", f"--target={holder.pid}", "--net", "--uts"]
        return self

    def __exit__(self, *_):
        for process in reversed(self._processes):
            for member in [process, *psutil.Process(process.pid).children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):  # it ended with its parent
                    member.kill()
            process.wait()

    def start(self, name, *command):
        with (self.folder / f"{name}.log").open("w") as log:
            self._processes.append(
                subprocess.Popen(
                    [*self.prefix, *command], env=self.environment, cwd=self.folder, stdout=log, stderr=log
                )
            )

    def run(self, *command, check=True, **options):
        result = subprocess.run(
            [*self.prefix, *command], env=self.environment, capture_output=True, text=True, **options
        )
        assert not (check and result.returncode), result.stderr
        return result.stdout
