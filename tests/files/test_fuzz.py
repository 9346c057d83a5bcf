"""Damaged files either read or raise our own error. EQUIMARK_FUZZ=N tries N files of each kind."""

import io
import os
import random
import zipfile

import pytest
from files import forms

from equimark.core.errors import EquimarkError
from equimark.files import ReadOptions, iter_essays, read_essays, read_ratings

ROWS = [
    ["id", "text", "rater", "score", "date"],
    *([n, f'Essay {n}, "quoted".\nCafé.', f"R{n % 2}", 1 + n % 4, f"2024-03-{n + 20}"] for n in range(6)),
]
TEXTS = {
    "long.csv": forms.delimited(ROWS),
    "long.tsv": forms.delimited(ROWS, "\t"),
    "wide.csv": "Title\nid;Ann /5;Bob /5;Cy;Mean\ns1;3,5;4;1;3\ns2;2;absent;4/5;3\ns3;1;2;3;2\nTotal;5;4;3;2\n",
    "paired.csv": "id,prompt,rater1,score1,rater2,score2,time\n1,a,A,B+,B,C,1/25/24 2:30 PM\n2,b,B,A,A,F,5 May 2024\n",
    "merged.csv": "id,Rater 1,,Rater 2,\n,Content,Style,Content,Style\n1,1,2,3,4\n2,2,3,1,2\n3,4,4,3,3\n",
    "flat.csv": "id,essay,rater1_trait1,rater1_trait2,rater2_trait1,rater2_trait2\n1,A b.,1,2,3,4\n2,C.,2,3,1,2",
    "spec.txt": "Facets=3\nEntered=1,2,3\nDvalues=3,1-2\nLabels=\n1,Persons\n1-9\n*\n2,Raters\n1,A\n2=B\n*\n3,Items\n"
    "*\nData=\n1,1,3,4\n1,2,2,.\n2 1 1 2\n",
    "a.jsonl": '{"id": 1, "text": "A.", "rater": "R", "score": 3}\n'
    '{"id": "2", "text": "B.", "rater": "R", "score": 1}\n',
    "a.md": "---\na: b\n---\n# Title\n\n**Bold** _and_ [a link](x) `code` &amp; \\* more\n",
    "a.html": "<meta charset=utf-8><body><p>One <b>two</b></p><pre>a\nb</pre><script>x</script><img src=x>",
}
BINARIES = ["a.xlsx", "a.xls", "a.ods", "a.parquet", "a.csv.gz", "a.docx", "a.pdf", "a.zip"]
WORDS = (
    '\n\n|""|,,,|1e999|-1e9|999999999999999999999|0/0|1-999999999|nan|\\ud800|null|[]|Total|Max|rater|Rater 2|score|id|'
    "text|criterion|prompt|Name|First name|Teacher|Content|language|overall|/20|(1-6)|sep=|A1|31/02/2024|0000-00-00|"
    "99:99|Data=|Labels=|田中"
)
PIECES = [*"\"',;\t\n\r\0 -=*/.+:#%()[]{}<>&\\_0²٣½\ufeff", *WORDS.split("|")]


def sample(name, folder):
    if name in TEXTS:
        return TEXTS[name].encode()
    if name == "a.zip":
        return forms.archive(folder / name, {"a/1.txt": "One.", "b/é_1_assignsubmission_x/2.md": "*Two*"}).read_bytes()
    makers = {"a.docx": forms.docx, "a.pdf": forms.pdf}
    return (
        makers[name](["One two. " * 30, "Three."]) if name in makers else forms.save(folder / name, ROWS).read_bytes()
    )


def damaged(data, pick):
    if data.startswith(b"PK") and pick.random() < 0.5:
        packed = io.BytesIO()
        with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(packed, "w") as new:
            for name in old.namelist():
                inside = name.endswith(("sheet1.xml", "document.xml", "content.xml", ".md"))
                new.writestr(name, damaged(old.read(name), pick) if inside else old.read(name))
        return packed.getvalue()
    data = bytearray(data)
    for _ in range(pick.randint(1, 4)):
        at = pick.randint(0, min(len(data), pick.choice([60, len(data)])))
        end, action = at + pick.choice([0, 1, 1, 2, 8, 40]), pick.random()
        if action < 0.55:
            data[at:end] = pick.choice(PIECES).encode()
        elif action < 0.75:
            data[at:end] = pick.randbytes(min(end - at, 4))
        elif action < 0.85:
            data[at:at] = data[at:end]
        else:
            del data[at : end if action < 0.96 else None]
    return bytes(data)


def readings(path):
    """How many of the readers accept the file. Any error but our own escapes."""
    options, n = ReadOptions(max_seconds=10), 0
    for read in (read_ratings, read_essays, lambda *given, **named: list(iter_essays(*given, batch_size=2, **named))):
        try:
            n += len(read(path, options=options)) > 0
        except EquimarkError:
            continue
    return n


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", [*TEXTS, *BINARIES])
def test_damaged_files(tmp_path, name):
    data, path = sample(name, tmp_path), tmp_path / name
    path.write_bytes(data)
    assert readings(path)
    tries = int(os.environ.get("EQUIMARK_FUZZ", 30))
    for seed in range(tries // 10 if name.endswith(("xlsx", "xls", "ods", "pdf")) else tries):
        path.write_bytes(damaged(data, random.Random(seed)))
        readings(path)


HEADER_WORDS = (
    "id|Student|No.|Name|First name|Last name|file|essay|text|rater|Teacher|Rater 1|Rater 2|R3|rater1_style|"
    "rater2_style|rater1_content|score|Mark|"
    "Mark /5|Score (1-6)|score1|score2|Score (Ann)|overall|grade|Total|Max|Min|"
    "Content|Style|Content_1|Content_2|language|"
    "item|task|prompt|time|class|comment|Ann|Bob|1|2|#|||%|()|Rater 1 ()|+|sheet"
)
HEADERS = HEADER_WORDS.split("|")
COLUMNS = [
    ["1", "2", "3", "4"],
    ["1", "2", "", "-"],
    [""],
    ["-"],
    ["Ann", "Bob", ""],
    ["A", "B+", "A1", "S", "G-", ""],
    ["Total", "Max", "x"],
    ["3.5", "4/5", "0/0", "99", "-9", "1e9", "0.001"],
    ["2024-03-25", "1/2/24", "10:30", ""],
    ["Some words, " * 9, ""],
    list("abcdefgh"),
]


def random_table(path, pick):
    width, height = pick.randint(1, 7), pick.randint(0, 6)
    header = [pick.choice(HEADERS[:10]), *pick.choices(HEADERS, k=width - 1)]
    pools = pick.choices(COLUMNS, [6, 3, *[1] * (len(COLUMNS) - 2)], k=width)
    rows = [header, *[pick.choices(["", "", *HEADERS[9:]], k=width)] * (pick.random() < 0.2)]
    rows += [[pick.choice(pool) for pool in pools] for _ in range(height)]
    path.write_text(forms.delimited(rows), newline="")
    roles = pick.sample(["id", "rater", "score", "item", "time", "prompt", "text", "writer"], pick.choice([0, 0, 1, 2]))
    return {
        "columns": {role: "+".join(pick.choices([*header, "none", "#1"], k=pick.choice([1, 1, 2]))) for role in roles},
        "keep": pick.choices(header, k=pick.random() < 0.2),
        "scale": pick.choice([None] * 6 + ["1:4", "B+,A"]),
    }


@pytest.mark.filterwarnings("error")
def test_random_tables(tmp_path):
    path, accepted = tmp_path / "a.csv", 0
    for seed in range(10 * int(os.environ.get("EQUIMARK_FUZZ", 30))):
        accepted += check_random_table(path, seed)
    assert accepted > 10


def check_random_table(path, seed):
    keywords, accepted = random_table(path, random.Random(seed)), 0
    for read in (read_ratings, read_essays):
        try:
            result = read(path, **keywords)
        except EquimarkError:
            continue
        accepted += 1
        assert len(result)
        assert not result.table.drop(columns="time", errors="ignore").isna().any(axis=None)
        assert all(result.table["id"])
        assert result.kept is None or len(result.kept) == len(result)
    return accepted
