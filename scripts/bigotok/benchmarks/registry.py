"""The benchmarks that a study can name."""

from bigotok.benchmarks.arithmetic import Arithmetic
from bigotok.benchmarks.base import Benchmark
from bigotok.benchmarks.bbh import BBH
from bigotok.benchmarks.custom.benchmark import CustomBenchmark
from bigotok.benchmarks.gsm8k import GSM8K
from bigotok.benchmarks.mmlu import MMLU
from bigotok.benchmarks.whereabouts import Whereabouts

_ALL: list[type[Benchmark]] = [Arithmetic, BBH, GSM8K, MMLU, CustomBenchmark, Whereabouts]
BENCHMARKS = {benchmark.task: benchmark for benchmark in _ALL}
