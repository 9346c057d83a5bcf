"""One turn of a route: from requests' bytes to their answers' bytes. It knows nothing of the event loop."""

import json
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

from fastapi import HTTPException
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ValidationError

from equimark.core.errors import EquimarkError
from equimark.core.progress import Progress
from equimark.web.errors import UNEXPECTED, described, log_failure, refusal
from equimark.web.wording import for_programs

Body = TypeVar("Body", bound=BaseModel)


class Answer(NamedTuple):
    place: int
    """Of the request, among those of its turn."""
    status: int
    content: bytes


@dataclass(frozen=True)
class Route(Generic[Body]):
    """What a route does. Bodies of one kind are worked on together, since most of the cost of a small one is fixed."""

    schema: type[Body]
    work: Callable[[Sequence[Body], Progress], Sequence[Mapping[str, Any]]]
    kind: Callable[[Body], Hashable] = id
    """It may refuse the body. `work` must refuse those of one kind for the same causes, or not at all."""

    def answers(self, contents: Sequence[bytes], has_left: Callable[[int], bool]) -> Iterator[Answer]:
        """Each as soon as it is ready. Work stops, without an answer, once all the clients that it is for have left."""
        kinds: dict[Hashable, dict[int, Body]] = {}
        for place, content in enumerate(contents):
            try:
                body = _parsed(content, self.schema)
                kinds.setdefault(self.kind(body), {})[place] = body
            except Exception as error:
                yield Answer(place, *_refused(error))
        for bodies in kinds.values():
            yield from self._together(bodies, has_left)

    def _together(self, bodies: Mapping[int, Body], has_left: Callable[[int], bool]) -> list[Answer]:
        def stop_if_left(*_: object) -> None:
            if all(map(has_left, bodies)):
                raise CancelledError

        try:
            stop_if_left()
            found = zip(bodies, self.work(list(bodies.values()), stop_if_left), strict=True)
            return [Answer(place, 200, bytes(JSONResponse(answer).body)) for place, answer in found]
        except CancelledError:
            return []
        except Exception as error:
            status, content = _refused(error)
            return [Answer(place, status, content) for place in bodies]


def _parsed(content: bytes, schema: type[Body]) -> Body:
    try:
        return schema.model_validate(json.loads(content))
    except ValidationError as error:
        raise HTTPException(422, described(error.errors(include_url=False))) from None
    except json.JSONDecodeError as error:
        raise HTTPException(422, f"the body is not JSON: {error.msg} at character {error.pos}") from None
    except UnicodeDecodeError as error:
        raise HTTPException(400, f"the body is not UTF-8, at byte {error.start:,}") from None
    except (ValueError, RecursionError):
        raise HTTPException(400, "the body is nested too deeply, or has a number of too many digits") from None


def _refused(error: Exception) -> tuple[int, bytes]:
    if isinstance(error, HTTPException):
        response = refusal(error.status_code, error.detail)
    elif isinstance(error, EquimarkError):
        response = refusal(422, for_programs(error.message))
    else:
        log_failure(error)
        response = refusal(500, UNEXPECTED)
    return response.status_code, bytes(response.body)
