# The analysis of the paper's printed tables: seconds, with no model.
name: published
tables:
  - ../scripts/bigotok/data/table6.csv
  - ../scripts/bigotok/data/table12.csv
