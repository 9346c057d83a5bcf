"""Time and peak memory of reading a Moodle download of simulated Word files, with at most 256 open files.

python benchmarks/download.py [--files N]

It needs python-docx, and Linux or macOS. Every file has styles of its own, so that none is parsed only once.
"""

import argparse
import io
import json
import random
import resource
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

from reading import essay, peak_megabytes

OPEN_FILES = 256


def word_file(text, number):
    """With a run for every few words, as Word leaves a text that has been edited."""
    import docx

    document, file = docx.Document(), io.BytesIO()
    document.styles["Normal"].font.name = f"Font {number}"
    for line in text.split("\n"):
        paragraph, words = document.add_paragraph(), line.split()
        for at in range(0, len(words), 5):
            paragraph.add_run(" ".join(words[at : at + 5]) + " ").font.size = docx.shared.Pt(12)
    document.save(file)
    return file.getvalue()


def write(folder, n):
    pick = random.Random(0)
    with zipfile.ZipFile(folder / "download.zip", "w") as archive:
        for number in range(n):
            name = f"Pupil {number}_{number}_assignsubmission_file/essay.docx"
            archive.writestr(name, word_file(essay(pick), number))
        archive.extractall(folder / "unpacked")


def measure(path):
    resource.setrlimit(resource.RLIMIT_NOFILE, (OPEN_FILES, OPEN_FILES))
    start = time.perf_counter()
    from equimark.files import read_essays

    whole = sum(len(text.split()) == 300 for text in read_essays(path).texts)
    print(json.dumps([whole, time.perf_counter() - start, time.process_time(), peak_megabytes()]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=1000)
    parser.add_argument("--measure", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.measure:
        return measure(arguments.measure)
    print("| Download | Files | Seconds | CPU seconds | Peak MB |\n|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder), arguments.files)
        for form, name in (("Zip", "download.zip"), ("Folder", "unpacked")):
            command = [sys.executable, __file__, "--measure", Path(folder, name)]
            whole, seconds, cpu, megabytes = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
            if whole != arguments.files:
                raise SystemExit(f"{form}: wrote {arguments.files} essays, and read {whole} whole")
            print(f"| {form} | {whole:,} | {seconds:.1f} | {cpu:.1f} | {megabytes:.0f} |", flush=True)
    return None


if __name__ == "__main__":
    main()
