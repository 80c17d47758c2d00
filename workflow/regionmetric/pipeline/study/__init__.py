"""What the jobs share in running an experiment: folds, repeats, sweeps, and the tables of results."""
