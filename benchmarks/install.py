"""Install Equimark as a newcomer would, outside the checkout, and check the result: python benchmarks/install.py

It installs the last commit twice, without extras, in new virtual environments: as a wheel built from the source
archive, and from a git+file:// URL. A third has the `onnx` extra alone. It prints a table, and exits with 1 if a check
fails. It needs a package index.
"""

import argparse
import os
import shlex
import socket
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

from command import markdown

ROOT = Path(__file__).resolve().parents[1]
MOST_TIMES_TYPER = 5
NEEDS = {
    "train demo/essays.csv --ratings demo/marks.csv -o out --scorer lstm": "neural",
    "train demo/essays.csv --ratings demo/marks.csv -o out --scorer multiscale": "neural",
    "train demo/essays.csv --ratings demo/marks.csv -o out --scorer encoder": "onnx",
    "adjust demo/marks.csv -o out --method nuts": "bayes",
    "score demo/model demo/new_essays.csv -o out.csv --scheduler tcp://127.0.0.1:{port}": "cluster",
    "serve --port 0 --data-dir app": "web",
    "check marks.parquet": "parquet",
}
"""Commands that must fail without an extra, and name it."""

Check = tuple[str, bool, str]


def run(*line, cwd: Path, check: bool = True) -> subprocess.CompletedProcess:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    done = subprocess.run(list(map(str, line)), cwd=cwd, env=environment, capture_output=True, text=True, timeout=900)
    if check and done.returncode:
        sys.exit(f"{shlex.join(done.args)} failed:\n{done.stdout}{done.stderr}")
    return done


def install(requirement: str, folder: Path, uv: str | None) -> Path:
    """Gives the folder of the new environment's programs."""
    folder.mkdir()
    programs = folder / "venv" / ("Scripts" if os.name == "nt" else "bin")
    run(sys.executable, "-m", "venv", *["--without-pip"] * bool(uv), "venv", cwd=folder)
    if uv:
        run(uv, "pip", "install", "--python", folder / "venv", requirement, cwd=folder)
    else:
        run(programs / "python", "-m", "pip", "install", requirement, cwd=folder)
    return programs


def build_wheel(clone: Path, folder: Path, uv: str | None) -> Path:
    run(install("build", folder, uv) / "python", "-m", "build", "--outdir", folder, clone, cwd=folder)
    return next(folder.glob("*.whl"))


def wheel_is_whole(wheel: Path, clone: Path) -> Check:
    tracked = run("git", "ls-files", cwd=clone / "src").stdout.splitlines()
    with zipfile.ZipFile(wheel) as archive:
        missing = sorted(set(tracked) - set(archive.namelist()))
    others = sum(not name.endswith(".py") for name in tracked)
    found = f"missing: {', '.join(missing)}" if missing else f"{others} besides the code"
    return "The wheel has every template, config and static file", bool(others) and not missing, found


def demo_runs(way: str, programs: Path, folder: Path) -> Check:
    done = run(programs / "equimark", "demo", "-o", "demo", cwd=folder, check=False)
    passed = not done.returncode and (folder / "demo" / "report.html").exists()
    return f"`equimark demo` runs from {way}", passed, "" if passed else repr(done.stderr[-300:])


def extras_are_named(programs: Path, folder: Path) -> Check:
    (folder / "marks.parquet").write_bytes(b"PAR1" + bytes(16) + b"PAR1")
    wrong = []
    for command, extra in NEEDS.items():
        with socket.create_server(("127.0.0.1", 0)) as own:  # so that no real scheduler can be reached
            arguments = command.format(port=own.getsockname()[1]).split()
            done = run(programs / "equimark", *arguments, cwd=folder, check=False)
        named = f"[{extra}]" in done.stderr and "pip install" in done.stderr
        if not done.returncode or not named or "Traceback" in done.stderr:
            wrong.append(f"`{command}` gave {done.stderr[-300:]!r}")
    return "A missing extra is named", not wrong, "; ".join(wrong) or ", ".join(sorted(set(NEEDS.values())))


def onnx_works_alone(programs: Path, folder: Path, fixtures: Path) -> Check:
    """The tests run with every extra, where one's limits on a library's version can hide that another lacks them."""
    model, essays = fixtures / "models-v3" / "encoder", fixtures / "models-v2" / "essays.csv"
    done = run(programs / "equimark", "score", model, essays, "-o", "scores.csv", cwd=folder, check=False)
    found = repr(done.stderr[-300:]) if done.returncode else ""
    return "An `encoder` model scores with the `onnx` extra alone", not done.returncode, found


def help_is_quick(programs: Path, folder: Path) -> Check:
    def seconds(*line) -> float:
        start = time.perf_counter()
        run(*line, cwd=folder)
        return time.perf_counter() - start

    lines = [programs / "equimark", "--help"], [programs / "python", "-c", "import typer"]
    ours, typer = map(min, zip(*([seconds(*line) for line in lines] for _ in range(10)), strict=True))
    name = f"`equimark --help` takes at most {MOST_TIMES_TYPER} times as long as `import typer`"
    return name, ours <= MOST_TIMES_TYPER * typer, f"{ours:.2f} s against {typer:.2f} s: {ours / typer:.1f} times"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--uv", metavar="PROGRAM", type=os.path.abspath, help="install with this uv instead of pip")
    uv = parser.parse_args().uv
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        clone, by_wheel, by_git, with_onnx = (folder / part for part in ("clone", "wheel", "git", "onnx"))
        run("git", "clone", ROOT, clone, cwd=folder)
        wheel = build_wheel(clone, folder / "build", uv)
        programs = install(str(wheel), by_wheel, uv)
        checks = [
            wheel_is_whole(wheel, clone),
            demo_runs("the wheel", programs, by_wheel),
            demo_runs("a `git+file://` install", install(f"git+{clone.as_uri()}", by_git, uv), by_git),
            extras_are_named(programs, by_wheel),
            help_is_quick(programs, by_wheel),
            onnx_works_alone(install(f"{wheel}[onnx]", with_onnx, uv), with_onnx, clone / "tests" / "fixtures"),
        ]
    print(markdown(["Check", "Passed", "Found"], [[name, "yes" if ok else "NO", found] for name, ok, found in checks]))
    sys.exit(not all(passed for _, passed, _ in checks))


if __name__ == "__main__":
    main()
