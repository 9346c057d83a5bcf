"""An encoder cut in two: frozen lower layers, whose output can be cached, and top layers that are trained."""

import copy
import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from equimark.core.arrays import Floats, Ints
from equimark.core.errors import UsageError
from equimark.core.messages import Remedy, Use
from equimark.scorers.neural.pretrained import Pretrained
from equimark.scorers.neural.start import average_tokens

_TOKENS_PER_PASS = 4096


class _Reached(Exception):
    """Ends a forward pass at the first trained layer."""

    def __init__(self, states: Tensor) -> None:
        self.states = states


def _layers(model: Any) -> nn.ModuleList | None:
    depth = getattr(model.config, "num_hidden_layers", None)
    return next((part for part in model.modules() if isinstance(part, nn.ModuleList) and len(part) == depth), None)


@contextmanager
def _replacing_input(layer: nn.Module, replace: Callable[[Tensor], Tensor]) -> Iterator[None]:
    def hook(_: nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
        if args:
            return (replace(args[0]), *args[1:]), kwargs
        return args, {**kwargs, "hidden_states": replace(kwargs["hidden_states"])}

    with layer.register_forward_pre_hook(hook, with_kwargs=True):
        yield


def padding_mask(lengths: Tensor, width: int) -> Tensor:
    """True at each row's real positions."""
    return torch.arange(width, device=lengths.device) < lengths[:, None]


class FrozenLayers:
    """All but the top `trained_layers` layers, run without dropout. With 0, nothing is frozen."""

    def __init__(self, pretrained: Pretrained, trained_layers: int) -> None:
        self.pretrained = pretrained
        layers = _layers(pretrained.model)
        if layers is None and trained_layers:
            raise _cannot_split(pretrained)
        self.depth = max(len(layers) - trained_layers, 0) if layers is not None and trained_layers else None
        self._first_trained = None if layers is None or self.depth is None else layers[self.depth]
        self._follow_embeddings()

    def _follow_embeddings(self) -> None:
        """`TopLayers` shares the embeddings, and takes them along to its device. The other layers must go there too."""
        model = self.pretrained.model
        if self._first_trained is not None and next(self._first_trained.parameters()).device != model.device:
            model.to(model.device)

    def key(self, ids: Ints, lengths: Ints) -> str:
        head = f"{self.pretrained.fingerprint} {self.depth} {ids.shape} {lengths[-1]}"
        return hashlib.sha256(head.encode() + ids.tobytes()).hexdigest()[:40]

    def states(self, ids: Ints, lengths: Ints) -> Floats:
        """The input of the first trained layer, for one essay's rows.

        One essay at a time, so that the result depends on nothing else; in half precision whether cached or not.
        """
        self._follow_embeddings()
        step = max(_TOKENS_PER_PASS // ids.shape[1], 1)
        parts = [self._run(ids[at : at + step], lengths[at : at + step]) for at in range(0, len(ids), step)]
        limit = torch.finfo(torch.float16).max
        return torch.cat(parts).clamp(-limit, limit).half().cpu().numpy()

    def _run(self, ids: Ints, lengths: Ints) -> Tensor:
        def stop(states: Tensor) -> Tensor:
            raise _Reached(states)

        model = self.pretrained.model
        mask = padding_mask(torch.as_tensor(lengths, device=model.device), ids.shape[1])
        try:
            with torch.no_grad(), _replacing_input(self._first_trained or model, stop):
                model(input_ids=torch.as_tensor(ids, device=model.device), attention_mask=mask.long())
        except _Reached as reached:
            return reached.states
        raise _cannot_split(self.pretrained)


class TopLayers(nn.Module):
    """A trainable copy of the layers above `frozen`, and of the pooler.

    It is the whole model with the frozen layers taken out, so the model's own code makes masks and position biases.
    """

    def __init__(self, frozen: FrozenLayers, dropout: float, attention_dropout: float) -> None:
        super().__init__()
        source = frozen.pretrained.model
        self.model = copy.deepcopy(source, {id(weight): weight for weight in source.parameters()})  # shared
        layers = _layers(self.model)
        dense = getattr(getattr(self.model, "pooler", None), "dense", None)
        self.pooler = nn.Sequential(copy.deepcopy(dense), nn.Tanh()) if dense is not None else nn.Identity()
        if dense is not None:
            self.model.pooler = None
        if layers is None or frozen.depth is None:
            self.model = copy.deepcopy(self.model).requires_grad_(True)
            self._trained: tuple[Any, ...] = ()
        else:
            self._trained = tuple(copy.deepcopy(layer).requires_grad_(True) for layer in layers[frozen.depth :])
            del layers[:]
            layers.extend(self._trained)
            if getattr(self.model.config, "layer_types", None):
                self.model.config.layer_types = self.model.config.layer_types[frozen.depth :]
        self.pooler.requires_grad_(True)
        self._shortcut = self.started_as_mean = False
        if self._trained:
            self._check_against(frozen)
        for name, part in self.model.named_modules():
            if isinstance(part, nn.Dropout):
                part.p = attention_dropout if name.endswith(_ATTENTION_DROPOUTS) else dropout

    def forward(self, ids: Tensor, mask: Tensor, states: Tensor | None) -> Tensor:
        """The last layer's state of every token."""
        if states is None:
            tokens: Tensor = self.model(input_ids=ids, attention_mask=mask.long())[0]
            return tokens
        with _replacing_input(self._trained[0], lambda _: states):
            return self.forward(ids, mask, None)

    def first(self, ids: Tensor, mask: Tensor, states: Tensor | None) -> Tensor:
        """The last layer's state of each row's first token."""
        if self._shortcut and states is not None:
            return _first_position(self._trained[0], states, mask)
        return self.forward(ids, mask, states)[:, 0]

    def start_as_mean(self) -> None:
        """Make the last layer and the pooler hand on the mean of the states below. Only BERT's kind of layer can."""
        if self.model.config.model_type in _BERT_LAYERS:
            average_tokens(self.model.encoder.layer[-1], self.pooler)
            self.started_as_mean = True

    @torch.no_grad()
    def _check_against(self, frozen: FrozenLayers) -> None:
        """Make sure that the two halves give the whole model's output, and see whether the shortcut does."""
        pretrained = frozen.pretrained
        rows, lengths = pretrained.windows((pretrained.pieces("The quick brown fox jumps.") * 9)[:9], 8)
        device = pretrained.model.device  # the copy's too, since it was made just now
        ids, mask = torch.as_tensor(rows, device=device), padding_mask(torch.as_tensor(lengths, device=device), 8)
        whole = pretrained.model(input_ids=ids, attention_mask=mask.long())[0]
        states = torch.as_tensor(frozen.states(rows, lengths).astype(np.float32), device=device)

        def agrees(ours: Tensor, theirs: Tensor) -> bool:
            return bool((ours - theirs).norm() <= 0.003 * theirs.norm())

        if not agrees(self.forward(ids, mask, states)[mask], whole[mask]):
            raise _cannot_split(pretrained)
        if len(self._trained) == 1 and pretrained.model.config.model_type in _BERT_LAYERS:
            self._shortcut = agrees(_first_position(self._trained[0], states, mask), whole[:, 0])


_ATTENTION_DROPOUTS = ("self.dropout", "attn.dropout", "attention.dropout")
_BERT_LAYERS = ("bert", "camembert", "electra", "roberta", "xlm-roberta")


def _first_position(layer: Any, states: Tensor, mask: Tensor) -> Tensor:
    """A BERT layer's output at position 0 alone.

    With one query q, the score q·(W_k x) is (W_kᵀ q)·x and the context Σ a (W_v x) is W_v (Σ a x), so no token
    but the first is ever multiplied by a weight matrix.
    """
    attention = layer.attention.self
    heads, width = attention.num_attention_heads, states.shape[-1]
    query = attention.query(states[:, 0]).unflatten(1, (heads, -1))
    probes = torch.einsum("bhd,hdw->bhw", query, attention.key.weight.view(heads, -1, width))
    scores = (probes @ states.mT / query.shape[-1] ** 0.5).masked_fill(~mask[:, None], -torch.inf)
    weights = attention.dropout(scores.softmax(-1))
    context = torch.einsum("bhw,hdw->bhd", weights @ states, attention.value.weight.view(heads, -1, width))
    context = context + weights.sum(-1, keepdim=True) * attention.value.bias.view(heads, -1)
    attended = layer.attention.output(context.flatten(1), states[:, 0])
    output: Tensor = layer.output(layer.intermediate(attended), attended)
    return output


def _cannot_split(pretrained: Pretrained) -> UsageError:
    remedy = Remedy("; ", Use("changes", "0", key="trained_layers"))
    return UsageError(f"the layers of {pretrained.name!r} can't be frozen one by one", remedy)
