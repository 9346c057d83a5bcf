"""A stand-in for the Hugging Face hub on loopback. Under every name it has one small encoder, with random weights."""

import hashlib
import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np

_WIDTH, _WORDS = 8, 140_000
"""The weights come to 4.5 MB."""


def _files():
    import safetensors.numpy
    import tokenizers

    square = ["attention.self.query", "attention.self.key", "attention.self.value", "attention.output.dense"]
    shapes = {f"encoder.layer.0.{name}": (_WIDTH, _WIDTH) for name in (*square, "intermediate.dense", "output.dense")}
    norms = ("embeddings", "encoder.layer.0.attention.output", "encoder.layer.0.output")
    shapes |= {f"{name}.LayerNorm": (_WIDTH,) for name in norms}
    rows = {"word": _WORDS, "position": 512, "token_type": 2}
    shapes |= {f"embeddings.{name}_embeddings": (n, _WIDTH) for name, n in rows.items()}
    rng = np.random.default_rng(0)
    arrays = {f"{name}.weight": rng.random(shape, np.float32) for name, shape in shapes.items()}
    arrays |= {f"{name}.bias": np.zeros(_WIDTH, np.float32) for name in shapes}
    config = {"model_type": "bert", "hidden_act": "gelu", "num_hidden_layers": 1, "num_attention_heads": 1}
    return {
        "config.json": json.dumps(config).encode(),
        "tokenizer.json": tokenizers.Tokenizer(tokenizers.models.WordLevel({"?": 0}, "?")).to_str().encode(),
        "model.safetensors": safetensors.numpy.save(arrays),
    }


@contextmanager
def stand_in_hub(monkeypatch, cache):
    """The hub's client asks it, and no other. It stops half way through the weights until the event is set."""
    from huggingface_hub import constants

    files, go_on = _files(), threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            *_, revision, name = self.path.split("/")
            content = files.get(name, b"")
            self.send_response(200 if content else 404)
            self.send_header("X-Repo-Commit", revision)
            self.send_header("ETag", hashlib.sha256(content).hexdigest())
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            return content

        def do_GET(self):
            content = self.do_HEAD()
            with suppress(ConnectionError):
                self.wfile.write(content[: len(content) // 2])
                if self.path.endswith(".safetensors"):
                    go_on.wait()
                self.wfile.write(content[len(content) // 2 :])

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        address = f"http://127.0.0.1:{server.server_port}"
        settings = {
            "ENDPOINT": address,
            "HUGGINGFACE_CO_URL_TEMPLATE": address + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(cache),
            "HF_HUB_OFFLINE": False,
            "HF_HUB_DISABLE_TELEMETRY": True,
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
            "HF_HUB_DOWNLOAD_TIMEOUT": 120,
            "DOWNLOAD_CHUNK_SIZE": 100_000,
        }
        for name, value in settings.items():
            monkeypatch.setattr(constants, name, value)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield go_on
        finally:
            go_on.set()
            server.shutdown()
