"""What to fit, and how."""

from dataclasses import dataclass

from equimark.core.errors import UsageError, check_choice

MODELS = ("gmfrm", "steps", "mfrm")
METHODS = ("map", "ml", "nuts")
PRIORS = ("default", "uto")


@dataclass(frozen=True)
class RaterSettings:
    model: str = "gmfrm"
    """`gmfrm` is the full model. `steps` gives all raters and items one consistency; `mfrm` also shares the steps."""
    method: str = "map"
    """Marginal posterior mode, marginal maximum likelihood, or posterior means by NUTS."""
    priors: str = "default"
    """`default` shrinks each rater toward the panel. `uto` is that of Uto's published Stan runs."""
    seed: int = 0
    chains: int = 4
    draws: int = 1000
    """Per chain of NUTS, after half as many to warm up."""

    def __post_init__(self) -> None:
        check_choice("model", self.model, MODELS)
        check_choice("method", self.method, METHODS)
        check_choice("priors", self.priors, PRIORS)
        if self.method == "ml" and self.priors != "default":
            raise UsageError(f"the method ml uses no priors; choose map or nuts with the priors {self.priors!r}")
        if self.seed < 0:
            raise UsageError("the seed can't be negative")
        if self.chains < 2 or self.draws < 20:
            raise UsageError("NUTS needs at least 2 chains of 20 draws")

    @property
    def shrinks(self) -> bool:
        """Whether raters are drawn toward common values that are themselves estimated."""
        return self.method != "ml" and self.priors == "default"
