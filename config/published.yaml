# The analysis of the paper's printed tables: seconds, with no model.
name: published
compare: [fewshot_cot, zeroshot_cot]
tables:
  - shipped:table6.csv
  - shipped:table12.csv
