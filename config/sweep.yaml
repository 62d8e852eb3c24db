# A sweep over exemplars and chains, on which Big-O_tok's formulas are fitted and tested.
name: sweep

models:
  smol:
    id: HuggingFaceTB/SmolLM2-135M-Instruct
    backend: transformers
    max_tokens: 128

benchmarks:
  arithmetic: {limit: 24}

strategies:
  - vanilla_io
  - vanilla_fewshot: {k: [1, 2, 4, 8]}
  - fewshot_cot: {k: [1, 2, 4, 8]}
  - cot_sc: {k: [1, 2, 4, 8], p: [2, 4, 8]}
