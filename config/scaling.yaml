# A small model with a vote, or a larger one without? Two sizes of SmolLM2 on a CPU; see docs/scaling.md.
name: scaling

models:
  135M: {id: HuggingFaceTB/SmolLM2-135M-Instruct, max_tokens: 256, temperature: 0.6}
  360M: {id: HuggingFaceTB/SmolLM2-360M-Instruct, max_tokens: 256, temperature: 0.6}

benchmarks:
  arithmetic: {limit: 30}

strategies:
  - zeroshot_cot: {p: [1, 3, 5]}
  - confidence_sc: {p: 5}
