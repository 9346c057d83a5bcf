"""The settings of `train`, `crossval` and `stability`, from a TOML file and from options."""

import os
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import resources
from typing import Any

from equimark.core.errors import UsageError
from equimark.core.settings import settings_from
from equimark.core.traits import Traits
from equimark.files.inputs import at_home, note_read
from equimark.raters import RaterSettings
from equimark.scorers import scorer_class
from equimark.training.options import PipelineSettings

Config = str | os.PathLike[str] | Mapping[str, Any]
"""A TOML file, the name of one that ships with Equimark, or the same settings as a dictionary."""

_SHIPPED = resources.files("equimark.training") / "configs"


@dataclass(frozen=True)
class TrainSettings:
    pipeline: PipelineSettings
    raters: RaterSettings
    scorer: Any
    """An instance of the scorer's own `Settings`."""

    @classmethod
    def make(cls, config: Config | None = None, changes: Sequence[str] = (), **options: Any) -> "TrainSettings":
        """The settings from the config, then `changes` such as "raters.model=steps", then the options given.

        Whatever the pipeline itself has no setting for belongs to the scorer.
        """
        values = dict(_read(config))
        for change in changes:
            _apply(change, values)
        values |= {name: value for name, value in options.items() if value is not None}
        own = {name: values.pop(name) for name in list(values) if name in PipelineSettings.__dataclass_fields__}
        pipeline = settings_from(PipelineSettings, own)
        Traits.parse(pipeline.traits)
        raters = values.pop("raters", {})
        if not isinstance(raters, Mapping):
            raise UsageError('the setting raters must be a table, such as [raters] with model = "steps" under it')
        kind = scorer_class(pipeline.scorer).Settings
        try:
            scorer: Any = settings_from(kind, values)
        except UsageError as error:
            raise UsageError(f"for the {pipeline.scorer} scorer: ", error.message) from None
        return cls(pipeline, settings_from(RaterSettings, {"seed": pipeline.seed, **raters}), scorer)


def shipped_configs() -> list[str]:
    return sorted(entry.name.removesuffix(".toml") for entry in _SHIPPED.iterdir() if entry.name.endswith(".toml"))


def _read(config: Config | None) -> Mapping[str, Any]:
    if config is None or isinstance(config, Mapping):
        return config or {}
    path, name = at_home(config), os.fspath(config).removesuffix(".toml")
    if not path.is_file() and name not in shipped_configs():
        raise UsageError(f"there is no config file {path}; those that ship are: {', '.join(shipped_configs())}")
    note_read(path)
    try:
        return tomllib.loads((path if path.is_file() else _SHIPPED / f"{name}.toml").read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise UsageError(f"{path} is not valid TOML in UTF-8: {error}") from None


def _apply(change: str, values: dict[str, Any]) -> None:
    """The value is read as TOML, or else taken as text."""
    name, equals, text = (part.strip() for part in change.partition("="))
    if not equals:
        raise UsageError(f"can't read the setting {change!r}; write NAME=VALUE, such as batch_size=10")
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except ValueError:
        value = text
    table, dot, key = name.partition(".")
    others = values.get(table)
    values[table] = {**(others if isinstance(others, Mapping) else {}), key: value} if dot else value
