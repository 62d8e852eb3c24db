# Snakemake applies this to every run, and over any --profile.
__use_yte__: true
__definitions__: [import sys]
?if not any(argument.startswith("--profile") for argument in sys.argv):
  cores: all
# After `kill -9` the same command must resume. The workflow takes a lock that ends with its process.
nolock: true
rerun-incomplete: true
# A finished cell no longer lists a job's receipt that is in a bucket or was deleted, and that is no reason to rerun it.
rerun-triggers: [mtime, params, code]
keep-going: true
scheduler: greedy
