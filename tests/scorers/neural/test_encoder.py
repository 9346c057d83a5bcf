import os

import numpy as np
import pytest
import torch
import transformers

from equimark.core.errors import UsageError
from equimark.scorers.neural.multiscale import BertSettings
from equimark.scorers.neural.pretrained import Pretrained
from equimark.scorers.neural.split import FrozenLayers, TopLayers, padding_mask
from equimark.scorers.state_cache import StateCache

ARCHITECTURES = {
    "bert": {},
    "roberta": {},
    "electra": {"embedding_size": 8},
    "distilbert": {"hidden_dim": 32},
    "mpnet": {},
    "deberta-v2": {"relative_attention": True, "pos_att_type": ["c2p", "p2c"]},
    "modernbert": {"global_attn_every_n_layers": 2, "local_attention": 4, "cls_token_id": 0, "sep_token_id": 2},
}


@pytest.mark.parametrize("trained_layers", [1, 2])
@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_the_two_halves_give_the_whole_encoders_output(make_encoder, architecture, trained_layers):
    pretrained = Pretrained.fetch(make_encoder(architecture, **ARCHITECTURES[architecture]))
    frozen = FrozenLayers(pretrained, trained_layers)
    top = TopLayers(frozen, 0.1, 0.1).eval()
    rows, lengths = pretrained.windows(list(range(6, 31)), 12)
    ids, mask = torch.tensor(rows), padding_mask(torch.tensor(lengths), 12)
    states = torch.tensor(frozen.states(rows, lengths)).float()
    whole = pretrained.model(input_ids=ids, attention_mask=mask.long())[0]

    assert top(ids, mask, states)[mask].detach() == pytest.approx(whole[mask], abs=0.02)
    assert top.first(ids, mask, states).detach() == pytest.approx(top(ids, mask, states)[:, 0].detach(), abs=1e-4)
    assert top._shortcut == (trained_layers == 1 and architecture in ("bert", "roberta", "electra"))
    assert not any(weight.requires_grad for weight in pretrained.model.parameters())


def test_a_segment_size_includes_the_special_tokens(encoder):
    ids, lengths = Pretrained.fetch(encoder).windows([10, 11, 12, 13, 14, 15, 16], 5)
    assert ids.tolist() == [[0, 10, 11, 12, 2], [0, 13, 14, 15, 2], [0, 16, 2, 1, 1]]
    assert lengths.tolist() == [5, 5, 3]


@pytest.mark.parametrize(("architecture", "width"), [("bert", 96), ("roberta", 94)])
def test_a_document_is_cut_to_what_the_encoder_can_take(make_encoder, architecture, width):
    pretrained = Pretrained.fetch(make_encoder(architecture))
    ids, lengths = pretrained.windows([10] * 500, 512, most=1)
    assert FrozenLayers(pretrained, 1).states(ids, lengths).shape == (1, width, 16)


def test_a_folder_without_an_encoder_says_what_to_pass(tmp_path):
    with pytest.raises(UsageError, match='pass encoder="FOLDER"'):
        Pretrained.fetch(str(tmp_path))


@pytest.mark.parametrize("part", ["encoder", "word_embeddings", "token_type_embeddings", "layer.2.output.dense"])
def test_weights_under_other_names_are_refused_rather_than_drawn_at_random(renamed, part):
    with pytest.raises(UsageError, match=f"lack .*{part}"):
        Pretrained.fetch(renamed(part))


def test_a_checkpoint_may_lack_the_pooler_which_is_trained_anyway(renamed, encoder):
    ids = torch.tensor([[0, 10, 11, 2]])
    without, whole = (Pretrained.fetch(folder).model(ids)[0] for folder in (renamed("pooler"), encoder))
    assert torch.equal(without, whole)


def test_the_default_encoder_is_fetched_at_a_fixed_commit(monkeypatch):
    asked = []

    def absent(name, file, revision, local_files_only):
        asked.append(revision)
        raise OSError

    monkeypatch.setattr(transformers.utils, "cached_file", absent)
    with pytest.raises(UsageError):
        Pretrained.fetch(BertSettings().encoder)
    assert [len(bytes.fromhex(revision)) for revision in asked] == [20, 20]


def fill(cache, keys):
    computed = []
    for key in keys:
        states = cache.get(key, lambda key=key: computed.append(key) or np.full(436, ord(key), dtype=np.float16))
        assert (states == ord(key)).all()
    return "".join(computed)


def test_a_full_cache_keeps_what_this_run_uses(tmp_path):
    assert fill(StateCache(3000, tmp_path), "abcd" * 3) == "abcd" + "dd"
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) == 3000


def test_a_later_run_drops_the_entry_unused_for_longest(tmp_path):
    fill(StateCache(3000, tmp_path), "abc")
    os.utime(tmp_path / "b.npy", (0, 0))
    assert fill(StateCache(3000, tmp_path), "dac") == "d"
    assert sorted(path.stem for path in tmp_path.iterdir()) == ["a", "c", "d"]


def test_a_damaged_entry_is_computed_again(tmp_path):
    fill(StateCache(9000, tmp_path), "ab")
    (tmp_path / "a.npy").write_bytes((tmp_path / "a.npy").read_bytes()[:300])
    assert fill(StateCache(9000, tmp_path), "abab") == "a"
