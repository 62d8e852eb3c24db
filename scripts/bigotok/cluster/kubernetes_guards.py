"""Guards against two faults of snakemake-executor-plugin-kubernetes 0.5.1, set on its API client."""

import atexit
from contextlib import suppress
from typing import Any


def guard_kubernetes_plugin() -> None:
    from kubernetes.client import ApiException, CoreV1Api

    read_log, create_secret = CoreV1Api.read_namespaced_pod_log, CoreV1Api.create_namespaced_secret

    def read_current_log(api: Any, **options: Any) -> Any:
        """The plugin asks for a failed pod's previous run, which it never had. The refusal would end the workflow."""
        try:
            return read_log(api, **options | {"previous": False})
        except ApiException as error:  # its node may be gone
            return f"The pod's log could not be read: {error.reason}"

    def delete_secret(api: Any, name: str, namespace: str) -> None:
        with suppress(ApiException):  # the plugin has deleted it
            api.delete_namespaced_secret(name, namespace)

    def create_secret_for_this_run(api: Any, namespace: str, body: Any) -> Any:
        """The plugin leaves the token and keys in the cluster when there is nothing to do, or on an error."""
        atexit.register(delete_secret, api, body.metadata.name, namespace)
        return create_secret(api, namespace, body)

    CoreV1Api.read_namespaced_pod_log = read_current_log
    CoreV1Api.create_namespaced_secret = create_secret_for_this_run
