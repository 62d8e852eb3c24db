# Generation with the transformers back end, under --sdm conda.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - filelock==4.7.0
      - huggingface-hub==2.8.0
      - math-verify[antlr4_13_2]==0.9.0
      - pyarrow==27.0.0
      - pydantic==2.14.4
      - pyyaml==6.0.5
      - transformers==5.27.1
      - torch==2.13.0
