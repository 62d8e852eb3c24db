# Every rule but generate, under --sdm conda.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - chardet==7.8.0
      - datasets==5.2.0
      - filelock==4.7.0
      - huggingface-hub==2.8.0
      - jinja2==3.1.6
      - math-verify[antlr4_13_2]==0.9.0
      - matplotlib==3.11.2
      - numpy==2.4.6
      - openai==3.76.1
      - openpyxl==3.1.5
      - pandas==3.1.2
      - psutil==7.2.2
      - pyarrow==27.0.0
      - pydantic==2.14.4
      - pyyaml==6.0.5
      - scipy==1.17.1
      - seaborn==0.13.2
      - sympy==1.14.0
      - tabulate==0.10.0
      - transformers==5.27.1
