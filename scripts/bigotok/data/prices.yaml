# US$ per million tokens. Copy this file, edit it, and name it in the study (`prices:`) or with `--prices`.
date: 2025-01-31
source: the vendors' pricing pages, as given in Table 7 of Sypherd et al. (2025)
models:
  GPT-4o: {input: 2.5, output: 10.0}
  GPT-4o-mini: {input: 0.15, output: 0.6}
  Claude 3.5 Sonnet: {input: 3.0, output: 15.0}
  Claude 3.5 Haiku: {input: 0.8, output: 4.0}
