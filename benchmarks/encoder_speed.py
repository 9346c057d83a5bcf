"""How soon `encoder` starts, and how near it comes to a bare int8 product: python benchmarks/encoder_speed.py"""

import os
import subprocess
import sys
import tempfile
import time

import numpy as np
import onnxruntime
import pandas as pd
from command import WORK, data_folder, markdown

import equimark as em
from equimark.scorers.encoder import onnx_file
from equimark.scorers.encoder.reader import EncoderReader
from equimark.scorers.encoder.scorer import EncoderSettings, choose_reader

FOLDER = WORK / "encoder-speed"
_UP_TO_THE_FIRST_ESSAY = """
import os, sys
from equimark.cli.app import main
from equimark.scorers.encoder.weights import Weights
Weights.embedded = lambda *_: os._exit(0)
main(sys.argv[1:])
sys.exit("no essay reached the encoder")
"""


def sets() -> dict[str, pd.DataFrame]:
    english = pd.read_csv(data_folder() / "asap" / "essays.csv.gz").query("prompt == 1")
    german = pd.read_csv(data_folder() / "languages" / "de_merlin.csv.gz")
    return {"English": english[["text", "score"]], "German": german[["text", "score"]]}


def seconds_to_start(*arguments: object) -> float:
    """From the command's start until the first essay's tokens go into the encoder."""
    with tempfile.TemporaryDirectory() as folder:
        line = [sys.executable, "-c", _UP_TO_THE_FIRST_ESSAY, *map(str, arguments), "-o", f"{folder}/out.csv"]
        start = time.perf_counter()
        subprocess.run(line, check=True, stderr=subprocess.DEVNULL)
        return time.perf_counter() - start


def bare_seconds(reader: EncoderReader, lengths: list[int]) -> float:
    """MatMulInteger alone, on one thread: each of the encoder's matrices, times a window of each length."""
    matrices = {name: own for name, own in reader.weights.arrays.items() if own.dtype == np.int8 and name != "words"}
    heights = {len(own) for own in matrices.values()}
    nodes = [onnx_file.node("MatMulInteger", [f"x{len(own)}", name], f"{name}.y") for name, own in matrices.items()]
    inputs, outputs = {f"x{n}": "uint8" for n in heights}, {f"{name}.y": "int32" for name in matrices}
    options, rng = onnxruntime.SessionOptions(), np.random.default_rng(0)
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(onnx_file.model(nodes, matrices, inputs, outputs), options)
    feeds = [{f"x{n}": rng.integers(256, size=(length, n), dtype=np.uint8) for n in heights} for length in lengths]
    session.run(None, feeds[0])
    start = time.process_time()
    for feed in feeds:
        session.run(None, feed)
    return time.process_time() - start


def throughput(model: em.Model, essays: pd.DataFrame) -> list[str]:
    """In CPU time. The whole of scoring is timed: tokens, attention, pooling, the kernels and the guards too."""
    reader = model.prompts[None].scorer.reader
    counts = [len(reader.weights.tokenizer.encode(text, add_special_tokens=False)) for text in essays["text"]]
    lengths = [len(part) + 2 for n in counts for part in np.array_split(range(n), -(-n // (reader.window - 2)))]
    model.score(essays[:1])
    start = time.process_time()
    model.score(essays)
    own = time.process_time() - start
    bare = bare_seconds(reader, lengths)
    return [f"{sum(lengths) / own:,.0f}", f"{sum(lengths) / bare:,.0f}", f"{bare / own:.0%}"]


def main() -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    os.environ["EQUIMARK_CACHE"] = str(FOLDER / "cache")
    rows = []
    for name, table in sets().items():
        essays, model = FOLDER / f"{name}.csv", FOLDER / name
        if not model.exists():
            table.to_csv(essays, index=False)
            em.train(table.sample(12, random_state=0), scorer="encoder").save(model)
        choose_reader(table["text"].tolist(), EncoderSettings())  # what a first run leaves in the cache
        starts = seconds_to_start("train", essays, "--scorer", "encoder"), seconds_to_start("score", model, essays)
        speeds = throughput(em.load(model), table.sample(6, random_state=1)[["text"]])
        rows.append([name, *(f"{seconds:.1f} s" for seconds in starts), *speeds])
    print(markdown(["Essays", "`train` starts", "`score` starts", "Tokens a second", "Bare product", "Share"], rows))


if __name__ == "__main__":
    main()
