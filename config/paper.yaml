# The study of Sypherd et al. (2025): 54 main cells and 54 of the exemplar ablation. Settings are its Table 8's.
name: paper
protocol: paper
seed: 1

models:
  llama-3.1-8b:
    id: meta-llama/Llama-3.1-8B-Instruct  # gated: needs HF_TOKEN
    backend: vllm
    parameters: 8.03
    max_context: 128000
    max_tokens: 16384
  qwen2.5-14b:
    id: Qwen/Qwen2.5-14B-Instruct
    backend: vllm
    parameters: 14.8
    max_context: 128000
    max_tokens: 8192
  qwen2.5-32b:
    id: Qwen/Qwen2.5-32B-Instruct
    backend: vllm
    parameters: 32.8
    max_context: 128000
    max_tokens: 8192

benchmarks:
  bbh: {k: 3}
  gsm8k:
    k: 8
    strategies:
      - vanilla_fewshot: {k: [0, 1, 2, 3, 4, 5, 6, 7, 8]}
      - fewshot_cot: {k: [0, 1, 2, 3, 4, 5, 6, 7, 8]}
  mmlu: {k: 4}

strategies: [vanilla_io, zeroshot_cot, vanilla_fewshot, fewshot_cot, cot_sc5, cot_sc10]
