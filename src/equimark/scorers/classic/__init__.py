"""Classic learners on the writing measures: the baselines of the multi-scale BERT paper."""
