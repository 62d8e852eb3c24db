"""What a probe of a job's interpreter and machine found, and what in it would stop a job."""

from pydantic import Field

from bigotok.backends.model import Model
from bigotok.files.frozen import Frozen

MIN_DRIVER = {"12": 525, "13": 580}  # the oldest NVIDIA driver for each major version of CUDA
_BFLOAT16_CAPABILITY = 8.0  # vLLM refuses bfloat16 on an older GPU
_NEWER_GPU = "Name a newer GPU in BIGOTOK_GPUS or, on a workstation, in CUDA_VISIBLE_DEVICES"
# vLLM's own `auto` would turn to float16 unasked. The store would then hold its replies as those of bfloat16.
FLOAT16_CURE = "set `dtype: float16` on the model, whose replies can differ and are stored apart"
_CPU_BUILD = "https://docs.vllm.ai/en/latest/getting_started/installation/cpu/"


class Probe(Frozen):
    """A probe's findings about a job's interpreter and machine, as workflow/probe.py reports them."""

    host: str
    python: str
    python_version: str
    driver: str | None
    gpus: list[str] = Field(default_factory=list)
    devices: str | None = None  # CUDA_VISIBLE_DEVICES
    compiler_error: str | None = None
    import_error: str | None = None
    engine: str | None = None
    cpu_build: bool | None = None  # whether vLLM is its CPU build
    cuda: str | None = None  # the version that torch was built for
    usable_gpus: int = 0
    capability: float | None = None  # the compute capability of the oldest of those GPUs
    oldest_capability: float | None = None  # the oldest that torch has kernels for
    refusal: str | None = None  # vLLM's, of the model's architecture or arguments
    unchecked: str | None = None  # why vLLM could not check those on this machine
    cache_error: str | None = None  # this and the next only from `check_site`
    store_error: str | None = None

    def engine_problem(self, model: Model) -> str | None:
        """Return why this interpreter cannot run the model on any machine, with the cure, or None if it can."""
        interpreter = f"the job's interpreter, {self.python} (Python {self.python_version}),"
        on_cpu = model.torch_device == "cpu"
        install = f"Install vLLM's CPU build ({_CPU_BUILD})" if on_cpu else "Run `make vllm`"
        cure = f"{install}, or set BIGOTOK_VLLM_PYTHON to a Python that has it; see docs/clusters.md."
        if self.import_error and not model.backend_info.separate_environment:
            return f"{interpreter} cannot run {model.backend} ({self.import_error}). {model.backend_info.install}."
        if self.import_error:
            return f"{interpreter} has no usable vLLM ({self.import_error}). {cure}"
        if self.cpu_build and not on_cpu:
            return f"{interpreter} has vLLM's CPU build. Set `device: cpu` on the model, or else: {cure}"
        if self.cpu_build is False and on_cpu:
            return f"{interpreter} has a GPU build of vLLM, and the model has `device: cpu`. {cure}"
        return self.refusal

    def gpu_problem(self, needed: int) -> str | None:
        """Return why the probed machine cannot give a job this many GPUs, with the cure, or None if it can."""
        if self.usable_gpus >= needed:
            return None
        if problem := driver_problem(self.driver, self.cuda):
            return problem
        return (
            f"the job needs {needed} GPU(s), and torch can use {self.usable_gpus} on {self.host}. Check the partition, "
            "and that `nvidia-smi` works in a job."
        )

    def capability_problem(self, model: Model, dtype: str) -> str | None:
        """Return why the probed GPUs are too old for the model, with the cure, or None if they are not."""
        if model.on_cpu or not self.capability:
            return None
        if self.oldest_capability and self.capability < self.oldest_capability:
            return (
                f"a GPU on {self.host} has compute capability {self.capability}, and this torch has no kernels below "
                f"{self.oldest_capability}. {_NEWER_GPU}."
            )
        return dtype_problem(self.capability, dtype) if model.backend == "vllm" else None

    def compiler_problem(self, model: Model) -> str | None:
        """Return why vLLM could not build its GPU kernels on the probed machine, with the cure, or None if it could."""
        if not self.compiler_error or model.backend != "vllm" or model.on_cpu:
            return None
        return (
            f"vLLM compiles with Triton as it starts, and on {self.host} {self.compiler_error}. Load a compiler by "
            "BIGOTOK_MODULES or name one in CC, and use a Python that has its headers (python3-dev)."
        )


def dtype_problem(capability: float, dtype: str) -> str | None:
    """Return a message if vLLM refuses this dtype on a GPU of this compute capability."""
    if dtype != "bfloat16" or capability >= _BFLOAT16_CAPABILITY:
        return None
    return (
        f"the model is in bfloat16, which needs compute capability {_BFLOAT16_CAPABILITY}, and the GPU has "
        f"{capability}. {_NEWER_GPU}, or {FLOAT16_CURE}."
    )


def driver_problem(driver: str | None, cuda: str | None) -> str | None:
    """Return a message if the NVIDIA driver is too old for this version of CUDA.

    Call it only after CUDA has failed, since NVIDIA's cuda-compat package lets an older driver work.
    """
    cuda_major = (cuda or "").partition(".")[0]
    oldest = MIN_DRIVER.get(cuda_major)
    if not (driver and oldest):
        return None
    driver_major = int(driver.partition(".")[0])
    if driver_major >= oldest:
        return None
    return (
        f"the NVIDIA driver is {driver}, and this torch is built for CUDA {cuda}, which needs {oldest} or later. Use a "
        "node with a newer driver, or set BIGOTOK_VLLM_PYTHON to a vLLM that is built for this one."
    )
