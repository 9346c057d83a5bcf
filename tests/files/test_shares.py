"""Whatever is read from a file's shares is what one reader gives, with nothing left unsaid."""

import json
import pickle
import random
from contextlib import suppress
from itertools import chain, takewhile

import pytest
from samples import small_shares

from equimark.core.errors import DataError
from equimark.files import iter_essays

HARMLESS = ['{0},"Two\nlines and ""quotes""\n\n{0},x"', "\n{0},After a blank line", "\ufeff{0},Marked", "'={0},é"]
ODD = ['{0},A 5" nail', '{0},"Never closed', '{0},"Not "doubled" here"', "{0}", "{0},a,b", "{0},a,,", ",", "Total,"]
ODD += ["Max,", "id,text", "{0},a\r{0}b,c", ",No ID", "E1,A second E1", '{0},"x"\n"', "1.23457E+11,Rounded", " , "]


def lines_of(form, odd, rng):
    if form == "jsonl":
        lines = [json.dumps({"id": f"E{n}", "text": f'"Essay\n{n} é'}, ensure_ascii=False) for n in range(14)]
        lines[rng.randrange(14)] = rng.choice(['\n{"id": 7, "more": 1}', " ", "{}"]) if odd else '\n{"id": 7}'
        return lines
    lines = [rng.choice(["{0},An essay", *HARMLESS]).format(f"E{n}") for n in range(14)]
    for _ in range(odd):
        lines[at] = rng.choice(ODD).format(f"E{(at := rng.randrange(2, 14))}")
    lines = [*rng.choice([[], ["A title", ""]]), "id,text", *lines]
    return [line.replace(",", "\t") for line in lines] if form == "tsv" else lines


@pytest.mark.parametrize("form", ["csv", "tsv", "jsonl"])
@pytest.mark.parametrize("odd", [0, 2])
def test_shares_hold_the_batches_of_one_reader(form, odd, tmp_path, monkeypatch):
    small_shares(monkeypatch, 4)
    rng, path, lengths = random.Random(0), tmp_path / f"essays.{form}", set()
    for _ in range(12 if odd else 3):
        text = "\n".join(lines_of(form, odd, rng)) + rng.choice(["", "\n", "\n\n"])
        path.write_text(text, rng.choice(["utf-8", "utf-8-sig"]), newline=rng.choice(["\n", "\r\n"]))
        offered, whole, columns = [], [], rng.choice([{}, {"id": "none"}]) | {"text": "text"}
        with suppress(DataError):
            whole.extend(iter_essays(path, batch_size=2, columns=columns, offer=offered.append))
        if not offered:
            continue
        shares, seen, apart = pickle.loads(pickle.dumps(offered[0])), set(), []
        for batches in takewhile(bool, (share and shares.batches(share) for share in shares)):
            if not seen.isdisjoint(ids := list(chain.from_iterable(batch.ids for batch in batches))):
                break
            seen.update(ids)
            apart += batches
        lengths.add(len(seen))
        # One reader holds a batch back, which an error then takes with it.
        assert len(apart) <= len(whole) + 1
        assert all(own.table.equals(theirs.table) for own, theirs in zip(apart, whole, strict=False))
        if len(seen) == 14:
            assert len(whole) == 7
            assert not any(batch.reading.left_out or batch.reading.warnings for batch in whole[1:])
    assert min(lengths) < 14 if odd else lengths == {14}
