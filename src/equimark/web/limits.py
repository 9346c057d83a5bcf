"""What one request may ask for. docs/serve.md and the served reference state these."""

from equimark.files.options import MB

BODY_BYTES = 10 * MB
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

UPLOAD_BYTES = 500 * MB
UPLOAD_FILES = 20_000
UPLOAD_OPEN_FILES = 100
"""The most that one upload keeps open on the disk. macOS lets a process have 256."""
MARKS_SHOWN = 1_000
"""Rows of moderated marks on the app's page; the downloads have them all."""
