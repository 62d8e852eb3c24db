"""What the generate rule asks: a job's resources, environment and interpreter."""

import os
import shlex
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

from bigotok import stamped
from bigotok.cluster.cards import Card
from bigotok.cluster.devices import local_card, visible_devices
from bigotok.cluster.placement import place
from bigotok.cluster.requests import Work, requests
from bigotok.cluster.site import Site, read_site
from bigotok.cluster.size import model_size
from bigotok.errors import BigotokError, console
from bigotok.store.shelf import is_uri
from bigotok.study.study import Study

_GRANTED = ("gpu", "cpus_per_task", "nodes", "mem_mb", "disk_mb")


class Jobs:
    def __init__(self, workflow: Any, study: Study) -> None:
        self._workflow, self._study = workflow, study

    @cached_property
    def _defaults(self) -> dict[str, str]:
        """What the profile or the command line gave as --default-resources."""
        given = self._workflow.resource_settings.default_resources
        pairs = (argument.partition("=") for argument in (given.args if given else ()))
        return {name: value.strip("'\"") for name, _, value in pairs}

    @cached_property
    def scheduler(self) -> str:
        """`local`, or the executor's name. A dry run has an executor of its own, so the profiles name theirs too."""
        plugin = self._workflow.executor_plugin
        if plugin and plugin.common_settings.non_local_exec:
            return str(plugin.name)
        return self._defaults.get("scheduler", "local")

    @cached_property
    def site(self) -> Site:
        with console():
            return read_site()

    def cards(self) -> list[Card]:
        if self.scheduler == "local" and (card := local_card()):
            return [card]
        return self.site.cards(self.scheduler)

    def check(self, models: set[str]) -> None:
        """Refuse what cannot run, as far as that is known before anything is downloaded."""
        for name in sorted(models):
            self._foreseen(name)
        remote = any(not self._study.models[name].base_url for name in models)
        if remote and self.scheduler == "kubernetes" and not self._workflow.dryrun and not is_uri(self._study.store):
            raise BigotokError(
                f"pods cannot see the store {self._study.store}. Set BIGOTOK_BUCKET=s3://BUCKET/PREFIX, and leave "
                "`store` out of the study or make it an s3:// address (docs/clusters.md)."
            )

    def resource(self, name: str) -> Callable[..., int | str | None]:
        def value(wildcards: Any, input: Any, attempt: int) -> int | str | None:
            # A rule's resource hides the default even when it has no value.
            default = self._defaults.get(name) if name in ("slurm_partition", "slurm_account") else None
            return self._requests(wildcards, input, attempt).get(name, default)

        return value

    def threads(self, wildcards: Any, input: Any) -> int:
        """Locally a CPU job takes every core, and a GPU job its share, so that several can run."""
        asked = self._requests(wildcards, input, 1)
        if self.scheduler != "local" or not self._workflow.is_main_process:
            return int(asked["cpus"])
        gpus, cores = int(asked.get("gpu", 0)), self._workflow.cores
        return max(1, cores * gpus // max(gpus, len(visible_devices()))) if gpus else int(cores)

    def environment(self, wildcards: Any) -> str:
        return f"../envs/{self._study.models[wildcards.model].backend}.yaml"

    def command(self, wildcards: Any) -> str:
        ready = self._study.models[wildcards.model].backend == "vllm" and self._vllm_python()
        lease = self._workflow.is_main_process and self.scheduler == "local"
        return f"{shlex.quote(ready or 'python')} -m bigotok.workflow generate {lease} {wildcards.shard}"

    def _vllm_python(self) -> str | None:
        """vLLM and the SLURM plugin need different versions of numpy, so vLLM has an environment of its own."""
        if self._workflow.deployment_settings.deployment_method:  # conda or a container provides it
            return None
        made = Path(self._workflow.basedir, ".venv-vllm", "bin", "python")
        return os.environ.get("BIGOTOK_VLLM_PYTHON") or (str(made) if made.exists() else None)

    def _requests(self, wildcards: Any, input: Any, attempt: int) -> dict[str, int | str]:
        if not self._workflow.is_main_process:  # the allocation has been made, and has all that it will get
            given = self._workflow.global_resources
            granted = {key: given[key].value for key in _GRANTED if key in given}
            return {
                "cpus": granted.get("cpus_per_task") or os.cpu_count() or 1,
                "mem_mb": 1,
                "disk_mb": 1,
            } | granted
        with console():
            file = Path(input.work)
            work = stamped.read(file, Work) if file.exists() else self._foreseen(wildcards.model)
            return requests(work, self.site, self.scheduler, attempt)

    def _foreseen(self, name: str) -> Work:
        """Until the `order` rule has counted the work, as in a dry run."""
        model = self._study.models[name]
        try:
            placement = place(name, model, model_size(model), self.cards())
        except BigotokError as error:
            raise BigotokError(f"{self._study.file}, {error}") from error
        return Work(calls=1, on_cpu=model.torch_device == "cpu", placement=placement)
