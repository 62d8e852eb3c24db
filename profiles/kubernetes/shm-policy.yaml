# Gives Snakemake's Jobs a /dev/shm in memory, which tensor parallelism needs and the plugin cannot add.
# Applied once, by a cluster administrator. For Kubernetes 1.34 and 1.35, see docs/clusters.md.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata:
  name: snakemake-shm
spec:
  matchConstraints:
    objectSelector:
      matchLabels: {app: snakemake}
    resourceRules:
      - {apiGroups: [batch], apiVersions: [v1], operations: [CREATE], resources: [jobs]}
  reinvocationPolicy: Never
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          [
            JSONPatch{op: "add", path: "/spec/template/spec/volumes/-", value: Object.spec.template.spec.volumes{
              name: "shm", emptyDir: Object.spec.template.spec.volumes.emptyDir{medium: "Memory"}}},
            JSONPatch{op: "add", path: "/spec/template/spec/containers/0/volumeMounts/-",
              value: Object.spec.template.spec.containers.volumeMounts{name: "shm", mountPath: "/dev/shm"}}
          ]
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata:
  name: snakemake-shm
spec:
  policyName: snakemake-shm
