"""The rater model: who marks how, and what each essay would get from the whole panel."""

from equimark.raters.design import Design, describe_design
from equimark.raters.fit import RaterFit, fit_raters
from equimark.raters.settings import RaterSettings

__all__ = ["Design", "RaterFit", "RaterSettings", "describe_design", "fit_raters"]
