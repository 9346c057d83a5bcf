"""The essays that benchmarks/speed.py times: ASAP's, and large simulated sets made from them."""

import random
import string
from pathlib import Path

import pandas as pd
from command import data_folder

from equimark.text.spans import sentence_spans

_MISSPELT_SHARE = 0.02


def asap() -> pd.DataFrame:
    return pd.read_csv(data_folder() / "asap" / "essays.csv.gz").rename(columns={"essay_id": "id"})


def spliced(n: int) -> pd.DataFrame:
    """`n` different texts. Each is the first half of an ASAP essay and the second half of another on its prompt.

    One word in 50 has a letter changed, so that new n-grams keep coming, as they would in real text. `score` is the
    mean of the two essays' scores, on one scale of 0 to 10. A smaller set is the beginning of a larger one.
    """
    table, rng = asap(), random.Random(0)
    shares = table.groupby("prompt")["score"].transform(lambda own: (own - own.min()) / (own.max() - own.min()))
    texts, prompts, shares = table["text"].tolist(), table["prompt"].tolist(), shares.tolist()
    peers, rows = table.groupby("prompt").indices, {}
    middles = {}

    def middle(row: int) -> int:
        if row not in middles:
            spans = sentence_spans(texts[row])
            middles[row] = spans[len(spans) // 2][0] if len(spans) > 1 else len(texts[row]) // 2
        return middles[row]

    while len(rows) < n:
        first = rng.randrange(len(texts))
        second = rng.choice(peers[prompts[first]])
        text = _misspelt(f"{texts[first][: middle(first)]} {texts[second][middle(second) :]}", rng)
        rows.setdefault(text, (prompts[first], round(5 * (shares[first] + shares[second])), text))
    return pd.DataFrame(rows.values(), columns=["prompt", "score", "text"]).reset_index(names="id")


def _misspelt(text: str, rng: random.Random) -> str:
    words = text.split()
    for place in rng.sample(range(len(words)), round(_MISSPELT_SHARE * len(words))):
        word, letter = words[place], rng.randrange(len(words[place]))
        words[place] = word[:letter] + rng.choice(string.ascii_lowercase) + word[letter + 1 :]
    return " ".join(words)


def write(table: pd.DataFrame, path: Path) -> None:
    """Whole or not at all, since a file that exists is never made again."""
    draft = path.with_suffix(".draft")
    table.to_csv(draft, index=False)
    draft.replace(path)
