"""What the Snakefile asks (`plan`) and what its rules run (`steps`)."""
