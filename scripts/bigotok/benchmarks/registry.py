"""The benchmarks that a study can name."""

from pkgutil import resolve_name

from bigotok.benchmarks.base import Benchmark

# Each is MODULE:CLASS, within this folder.
_CLASS_NAMES = (
    "arithmetic:Arithmetic",
    "bbh:BBH",
    "gsm8k:GSM8K",
    "mmlu:MMLU",
    "whereabouts:Whereabouts",
    "contest_maths:Math500",
    "contest_maths:Aime2024",
    "contest_maths:Aime2025",
    "gpqa:GPQADiamond",
    "mmlu_pro:MMLUPro",
    "custom.benchmark:CustomBenchmark",
    "log.benchmark:LogBenchmark",
)
_CLASSES = [resolve_name(f"bigotok.benchmarks.{name}") for name in _CLASS_NAMES]
BENCHMARKS: dict[str, type[Benchmark]] = {benchmark.task: benchmark for benchmark in _CLASSES}
