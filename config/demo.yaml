# A small real model on two generated tasks: minutes on a laptop's CPU, with no data to download.
name: demo
protocol: standard
seed: 1

models:
  smol:
    id: HuggingFaceTB/SmolLM2-135M-Instruct
    backend: transformers
    max_tokens: 128

benchmarks:
  arithmetic: {limit: 24}
  whereabouts: {limit: 24}

strategies: [vanilla_io, zeroshot_cot, vanilla_fewshot, fewshot_cot, cot_sc5, cot_sc10]
