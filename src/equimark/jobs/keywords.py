"""A job as a Python function, whose arguments are the fields of its request."""

import inspect
from collections.abc import Callable
from dataclasses import fields
from typing import Any, ParamSpec, TypeVar, cast

from equimark.core.errors import UsageError, warn_all
from equimark.core.messages import FLAGS
from equimark.jobs.options import Request
from equimark.jobs.result import Result

_Arguments = ParamSpec("_Arguments")
_Request = TypeVar("_Request", bound=Request)
_Result = TypeVar("_Result", bound=Result)


def as_function(
    request: Callable[_Arguments, _Request], run: Callable[[_Request], _Result]
) -> Callable[_Arguments, _Result]:
    """The function that makes the request, runs it, and raises its warnings. A flag's own name is a keyword too."""
    parameters = dict(inspect.signature(request).parameters)
    del parameters["on_read"]
    aliases = {alias: name for name, alias in FLAGS.items() if name in parameters}

    def function(*given: Any, **named: Any) -> _Result:
        for alias in aliases.keys() & named.keys():
            if named.setdefault(aliases[alias], value := named.pop(alias)) is not value:
                raise UsageError(f"{alias} and {aliases[alias]} are the same argument; pass one of them")
        named["on_read"] = lambda reading: warn_all(reading.warnings)
        result = run(request(*given, **named))
        warn_all(result.warnings)
        return result

    options = {own.name: own.metadata.get("option") for own in fields(cast(Any, request))}
    lines = [f"{name}: {option.help}" for name in parameters if (option := options[name])]
    function.__doc__ = "\n".join([inspect.getdoc(request) or "", "", *lines])
    function.__module__, function.__name__ = "equimark", run.__module__.rpartition(".")[2]
    function.__qualname__ = function.__name__
    parameters |= {alias: parameters[name].replace(name=alias) for alias, name in aliases.items()}
    function.__dict__["__signature__"] = inspect.Signature(list(parameters.values()))
    return function
