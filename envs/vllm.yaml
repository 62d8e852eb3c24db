# Generation with vLLM, under --sdm conda.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - vllm==0.26.0
      - pyarrow==27.0.0
