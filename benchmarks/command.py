"""Running `equimark` from a benchmark."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

WORK = Path(__file__).parent / "work"
"""Outputs and scratch files. It holds outside data, so git ignores it."""


def data_folder() -> Path:
    if not os.environ.get("EQUIMARK_DATA"):
        sys.exit("set EQUIMARK_DATA to the folder that benchmarks/README.md describes")
    return Path(os.environ["EQUIMARK_DATA"])


def equimark(command: str, output: Path, threads: int | None = None) -> dict:
    """Run `equimark COMMAND -o OUTPUT --force`, and give its summary.json. $DATA and $WORK stand for those folders."""
    folders = {"$DATA": str(data_folder()), "$WORK": str(WORK)}
    arguments = shlex.split(command)
    for name, folder in folders.items():
        arguments = [argument.replace(name, folder) for argument in arguments]
    print(f"equimark {command}", file=sys.stderr, flush=True)
    environment = os.environ | ({"OMP_NUM_THREADS": str(threads)} if threads else {})
    line = [sys.executable, "-m", "equimark", *arguments, "-o", output, "--force"]
    subprocess.run(line, check=True, stdout=sys.stderr, env=environment)
    return json.loads((output / "summary.json").read_text(encoding="utf-8"))


def kept_run(command: str, output: Path, threads: int | None = None) -> dict:
    """The same, unless an earlier run has left its output."""
    if (output / "summary.json").exists():
        return json.loads((output / "summary.json").read_text(encoding="utf-8"))
    output.parent.mkdir(parents=True, exist_ok=True)
    return equimark(command, output, threads)


def markdown(header: list[str], rows: list[list[object]]) -> str:
    """A table for the docs, with three decimals."""
    cells = [[f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row] for row in rows]
    return "\n".join("| " + " | ".join(row) + " |" for row in [header, ["---"] * len(header), *cells])
