name: Lint and dry runs

on: [push, pull_request]

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: envs/*.txt
      # Neither needs torch, a cluster, a GPU or a token.
      - run: make lint dry-run REQUIREMENTS="envs/base.txt envs/cluster.txt envs/dev.txt"
