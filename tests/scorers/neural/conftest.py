from collections import Counter
from pathlib import Path

import pytest
import safetensors.torch
import torch
import transformers
from samples import essay_table
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

SIZES = {"hidden_size": 16, "num_hidden_layers": 3, "num_attention_heads": 2, "intermediate_size": 32}


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("EQUIMARK_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "states"


@pytest.fixture(scope="session")
def make_encoder(tmp_path_factory):
    """Save a tiny encoder of some architecture, with random weights, and give its folder."""
    uses = Counter(" ".join(essay_table(60)["text"]).lower().replace(".", " ").replace(",", " ").split())
    pieces = ["[CLS]", "[PAD]", "[SEP]", "[UNK]", ".", ",", *(word for word, _ in uses.most_common(200))]
    tokenizer = Tokenizer(models.WordLevel({piece: number for number, piece in enumerate(pieces)}, "[UNK]"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.Lowercase(), pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.TemplateProcessing(
        "[CLS] $A [SEP]", special_tokens=[("[CLS]", 0), ("[SEP]", 2)]
    )

    def make(architecture="bert", **changes):
        folder = tmp_path_factory.mktemp(architecture)
        sizes = {"vocab_size": len(pieces), "max_position_embeddings": 96, "pad_token_id": 1, "initializer_range": 0.1}
        config = transformers.AutoConfig.for_model(architecture, **{**SIZES, **sizes, **changes})
        torch.manual_seed(0)
        transformers.AutoModel.from_config(config).save_pretrained(folder)
        transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, unk_token="[UNK]").save_pretrained(folder)
        return str(folder)

    return make


@pytest.fixture(scope="session")
def encoder(make_encoder):
    return make_encoder()


@pytest.fixture
def renamed(make_encoder):
    """Save an encoder with `part` of its weights' names changed, and give its folder."""

    def make(part):
        file = Path(make_encoder()) / "model.safetensors"
        weights = {
            key.replace(part, "other"): value for key, value in safetensors.torch.load(file.read_bytes()).items()
        }
        safetensors.torch.save_file(weights, file, {"format": "pt"})
        return str(file.parent)

    return make


@pytest.fixture
def tiny(encoder):
    """Settings under which each neural scorer trains in about a second."""
    lstm = {"hidden_size": 16, "embedding_size": 8, "learning_rate": 0.02, "dropout": 0.1, "embedding_dropout": 0.1}
    bert = {"encoder": encoder, "embedding_size": 8, "learning_rate": 0.01, "encoder_learning_rate": 0.005}
    own = {"lstm": lstm, "bilstm": lstm, "bert": bert, "multiscale": {**bert, "segments": [12, 30], "stage1_epochs": 1}}
    return {name: {"epochs": 3, "batch_size": 16, "precision": "fp32", **values} for name, values in own.items()}
