# The strategies beyond the paper's, swept over their settings so that their formulas can be tested.
name: strategies

models:
  smol:
    id: HuggingFaceTB/SmolLM2-135M-Instruct
    max_tokens: 48

benchmarks:
  arithmetic: {limit: 6}

strategies:
  - answer_only
  - vanilla_io
  - concise_cot
  - chain_of_draft
  - plan_and_solve
  - fewshot_cot
  - {adaptive_sc: {p: [5, 10, 15]}}
  - {early_sc: {p: [5, 10, 15]}}
  - {self_refine: {rounds: [1, 2, 4]}}
  - {least_to_most: {steps: [1, 2, 3, 5]}}
  - {tree_of_thoughts: {breadth: [2, 3], depth: [1, 2, 3, 4]}}
