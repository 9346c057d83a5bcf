"""From a model and essays to scores, their review and the gradebook."""
