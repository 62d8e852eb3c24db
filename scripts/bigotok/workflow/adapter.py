"""Everything that bigotok takes from Snakemake's internals. tests/workflow/test_adapter.py pins each use."""

import atexit
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from bigotok.cluster.site_resources import DECLARED, Resources, SiteResources


class Snakemake:
    """A view of Snakemake's `workflow` object. Make it while the Snakefile is parsed."""

    def __init__(self, workflow: Any) -> None:
        self._workflow = workflow
        modifier = workflow.modifier
        self.is_module: bool = not modifier.is_main_snakefile()
        self.moves_paths: bool = modifier.path_modifier.replace_prefix("results/x") != "results/x"  # by a `prefix`
        self._namespace = modifier.globals  # of our rules; a module has its own
        self._rule_name = modifier.modify_rulename  # a module may rename its rules
        self._generate_rule: str = modifier.modify_rulename("generate")
        self.is_main_process: bool = workflow.is_main_process  # False in a job, which parses the Snakefile again
        # A module sees every configfile. Otherwise only those of the command line or a profile count.
        files = workflow.configfiles if self.is_module else workflow.config_settings.configfiles
        self.configfiles = list(map(Path, files))
        self.command_line_config: dict[str, Any] = dict(workflow.config_settings.config or {})
        methods = workflow.deployment_settings.deployment_method
        self.deployment: set[str] = {method.name.lower() for method in methods}  # as --sdm gives them

    @property
    def executor(self) -> str | None:
        """The name of the executor that submits jobs elsewhere. A dry run has none."""
        plugin = self._workflow.executor_plugin
        return str(plugin.name) if plugin and plugin.common_settings.non_local_exec else None

    @property
    def executes(self) -> bool:
        """Whether jobs will really run. False for a dry run, --touch, --dag, --lint and the like."""
        return bool(self._workflow.executor_plugin) and not (self._workflow.dryrun or self._workflow.touch)

    @property
    def touches(self) -> bool:
        return bool(self._workflow.executor_plugin and self._workflow.touch)

    @property
    def cores(self) -> int:
        return int(self._workflow.cores)

    @property
    def targets(self) -> list[str]:
        """The files and rules that were asked for. Known once the graph is being built."""
        return [*self._workflow.dag.targetfiles, *map(str, self._workflow.dag.targetrules)]

    def force(self, files: Iterable[Path]) -> None:
        """Have these files made again if they are needed. Call it while the graph is being built."""
        self._workflow.dag.forcefiles.update(map(str, files))

    def recorded_inputs(self, file: Path) -> list[str]:
        """The inputs of the job that last made this file, if Snakemake still has its record."""
        from snakemake.io import IOFile

        return list(self._workflow.persistence.input(IOFile(str(file))) or ())

    def run_in_threads(self) -> None:
        """Have the `run` blocks of our rules called in this process, where Snakemake would start itself for each.

        --force-use-threads would do that for every rule, also for those of a workflow that imports this one.
        """
        from snakemake.jobs import Job

        is_run = Job.is_run.fget
        Job.is_run = property(lambda job: is_run(job) and job.rule.run_func.__globals__ is not self._namespace)

    def is_forced(self, rule: str) -> bool:
        """Whether --forcerun or --forceall names this rule. Known once the graph is being built."""
        return self._rule_name(rule) in map(str, self._workflow.dag.forcerules)

    def granted(self) -> Resources:
        """Return the numeric resources that this job was submitted with. Call it only inside a submitted job."""
        resources = self._workflow.global_resources
        return {name: resources[name].value for name in DECLARED if name in resources}

    def default_resource(self, name: str) -> str | None:
        """Return the text of one of --default-resources, or None if it is not set."""
        defaults = self._workflow.resource_settings._parsed_default_resources
        return str(defaults[name].raw).strip("'\"") if name in defaults else None

    def site_resources(self, wildcards: Any, input: Any, attempt: int) -> SiteResources:
        """Return what the profiles and the command line give the generate rule, evaluated for one job."""
        settings = self._workflow.resource_settings
        overrides = dict(settings._parsed_overwrite_resources.get(self._generate_rule, {}))
        if threads := settings._parsed_overwrite_threads.get(self._generate_rule):
            overrides.setdefault("cpus_per_task", threads)
        context = {"input": input, "attempt": attempt, "threads": 1, "rulename": self._generate_rule}
        return SiteResources(
            self._evaluate(settings._parsed_default_resources, wildcards, context),
            self._evaluate(overrides, wildcards, context),
        )

    def _evaluate(self, resources: Any, wildcards: Any, context: dict[str, Any]) -> Resources:
        """Evaluate the resources' expressions, and leave out those that have no value yet."""
        from snakemake.common.tbdstring import TBDString
        from snakemake_interface_common.exceptions import WorkflowError

        values = {}
        for name in DECLARED:
            if name not in resources or resources[name].raw is None:  # Snakemake's built-in defaults have no text
                continue
            with suppress(WorkflowError):  # an expression may need files that are not there yet
                value = resources[name].evaluate(wildcards, async_run=self._workflow.async_run, **context).value
                if not isinstance(value, TBDString | None):
                    values[name] = value
        return values


def local(path: Path | str) -> str:
    """The path, marked to stay on the submit host when jobs' files go through object storage."""
    from snakemake.io import local as flagged

    return flagged(str(path))  # type: ignore[no-any-return]


def as_it_is(path: str) -> str:
    """The path of an input, marked so that Snakemake looks for no job that makes it."""
    from snakemake.ioflags import before_update

    return before_update(local(path))  # type: ignore[no-any-return]


def mend_list_changes() -> None:
    """Work around a fault of Snakemake 9.27.2, whose `--list-changes params` lists a file of every finished job."""
    from snakemake.persistence import ParamsChange

    ParamsChange.__iter__ = lambda change: iter(change.files if change else ())


def guard_kubernetes_plugin() -> None:
    """Work around two faults of snakemake-executor-plugin-kubernetes 0.5.1, by wrapping its API client."""
    from kubernetes.client import ApiException, CoreV1Api

    read_log = CoreV1Api.read_namespaced_pod_log
    create_secret = CoreV1Api.create_namespaced_secret

    def read_current_log(api: Any, **options: Any) -> Any:
        """Read the pod's current log. The plugin asks for its previous run's, whose absence ends the workflow."""
        try:
            return read_log(api, **options | {"previous": False})
        except ApiException as error:  # its node may be gone
            return f"The pod's log could not be read: {error.reason}"

    def delete_secret(api: Any, name: str, namespace: str) -> None:
        with suppress(ApiException):  # the plugin has deleted it
            api.delete_namespaced_secret(name, namespace)

    def create_secret_for_this_run(api: Any, namespace: str, body: Any) -> Any:
        """Create the Secret, and delete it at exit. The plugin leaves it behind on an error or with nothing to do."""
        atexit.register(delete_secret, api, body.metadata.name, namespace)
        return create_secret(api, namespace, body)

    CoreV1Api.read_namespaced_pod_log = read_current_log
    CoreV1Api.create_namespaced_secret = create_secret_for_this_run
