"""The learning cycle: gather a training set, fit, run HITS, judge again and re-score."""
