# The image for Kubernetes pods and Apptainer. It holds dependencies only: the workflow and the package
# travel with each run. Build from the repository's root: docker build -f envs/Dockerfile -t IMAGE .
FROM python:3.11-slim-bookworm
# Triton compiles its kernels' launchers when a model first runs.
RUN apt-get update && apt-get install -y --no-install-recommends build-essential && rm -rf /var/lib/apt/lists/*
COPY envs/vllm.txt envs/cluster.txt /tmp/
# The SLURM plugin stays out: it needs a later numpy than vLLM allows.
RUN grep -v slurm /tmp/cluster.txt >/tmp/plugins.txt \
    && sed -i /^llguidance/d /tmp/vllm.txt \
    && pip install --no-cache-dir -r /tmp/vllm.txt -r /tmp/plugins.txt snakemake==9.27.2 chardet==7.8.0
# GKE mounts the driver and nvidia-smi under /usr/local/nvidia.
ENV PATH=$PATH:/usr/local/nvidia/bin LD_LIBRARY_PATH=/usr/local/nvidia/lib64:/usr/local/nvidia/lib
# /cache is the persistent volume, so weights and compiled graphs outlive a pod.
ENV HF_HOME=/cache/huggingface VLLM_CACHE_ROOT=/cache/vllm
