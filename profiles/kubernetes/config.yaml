# The bucket, image and keys come from the environment: see docs/clusters.md.
__use_yte__: true
__definitions__:
  - import os
  - os.environ["BIGOTOK_SCHEDULER"] = "kubernetes"  # for a dry run, which has an executor of its own
  - bucket = os.environ.get("BIGOTOK_BUCKET", "").rstrip("/")
  - >-
    passed = ["HF_TOKEN", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_ENDPOINT_URL",
    "AWS_DEFAULT_REGION", "AWS_EC2_METADATA_DISABLED"]
  - passed = list(filter(os.environ.get, passed))
executor: kubernetes
?if os.path.exists("config/paper.yaml"):  # it does not, in a workflow that imports this one
  configfile: config/paper.yaml
jobs: 16
cores: 1024
local-cores: 4
retries: 2
keep-going: true
?if bucket:
  default-storage-provider: s3
  default-storage-prefix: ?f"{bucket}/jobs"
?else:  # enough for a dry run; a real one stops and asks for the bucket
  default-storage-provider: fs
  default-storage-prefix: .snakemake/no-bucket
?if passed:  # pods get these through a Secret
  envvars: ?passed
container-image: ?os.environ.get("BIGOTOK_IMAGE", "bigotok")
kubernetes-namespace: ?os.environ.get("BIGOTOK_NAMESPACE", "default")
kubernetes-persistent-volumes: ?[os.environ.get("BIGOTOK_CACHE_CLAIM", "bigotok-cache") + ":/cache"]
# The image has the storage plugins, so pods skip their unpinned `pip install`.
precommand: "pip() { true; }"
