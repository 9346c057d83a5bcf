"""What one request may ask for. docs/serve.md and the served reference state these."""

from equimark.files.options import MB

BODY_BYTES = 10 * MB
BODY_SECONDS, BODY_BYTES_A_SECOND = 15, 10_000
"""A body may fall so many seconds behind this rate."""
ESSAYS = 1_000
EXPLAINED = 50
ESSAY_CHARACTERS = 200_000
NAME_CHARACTERS = 200
RATINGS = 100_000
NAMES = {"rater": 1_000, "item": 100, "prompt": 100}
"""Different ones in a request to adjust."""
LEVELS = 101
WAITING = 256
"""Requests in the queue of one route."""

APP_BODY_BYTES = 1 * MB
"""Of the app's and the desks' own JSON, which FastAPI parses on the event loop."""
UPLOAD_BYTES = 500 * MB
UPLOAD_FILES = 20_000
UPLOAD_OPEN_FILES = 100
"""The most that one upload keeps open on the disk. macOS lets a process have 256."""
MARKS_SHOWN = 1_000
"""Rows of moderated marks on the app's page; the downloads have them all."""
