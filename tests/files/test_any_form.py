"""One table, written in random combinations of the accepted forms, reads back the same."""

import csv
import gzip
import random

import pytest
from files.forms import delimited, listed, save, workbook

from equimark.files import read_essays, read_ratings
from equimark.files.values.prose import normalise

LANGUAGES = [
    # Legacy encoding, headers, raters, criteria, absent, average, title.
    (
        "cp1252",
        "Student ID|Marker|Mark",
        "Ann Lee|O’Neil|NA|Zoë",
        "Content|Style",
        "absent",
        "Average",
        "Year 9 essays",
    ),
    (
        "cp1252",
        "Schüler|Prüfer|Punkte",
        "Müller|Weiß|Öztürk|Jäger",
        "Inhalt|Ausdruck",
        "fehlt",
        "Mittelwert",
        "Aufsätze",
    ),
    (
        "cp1252",
        "Élève|Correcteur|Note",
        "Hélène|François|Léa|Noël",
        "Contenu|Grammaire",
        "abs",
        "Moyenne",
        "Rédactions",
    ),
    (
        "cp1252",
        "Alumno|Evaluador|Puntuación",
        "Muñoz|José|Inés|Raúl",
        "Contenido|Estilo",
        "ausente",
        "Promedio",
        "Año 2",
    ),
    ("cp1252", "Aluno|Avaliador|Nota", "João|Inês|André|Luís", "Conteúdo|Coesão", "faltou", "Média", "Redações"),
    ("cp932", "受験番号|採点者|得点", "田中|佐藤|鈴木|髙橋", "内容|構成", "欠席", "平均", "小論文の採点結果"),
    ("cp949", "학번|채점자|점수", "김민수|이영희|박지훈|최수진", "내용|표현", "결시", "평균", "논술 채점 결과"),
    ("gb18030", "学号|评分员|分数", "王伟|李娜|刘洋|陈静", "内容|结构", "缺考", "平均分", "作文评分表"),
]
WIDE_DIGITS = str.maketrans("0123456789.", "０１２３４５６７８９．")


class Form:
    def __init__(self, seed):
        self.random = pick = random.Random(seed)
        self.legacy, headers, raters, criteria, self.absent, self.average, self.title = pick.choice(LANGUAGES)
        self.id, self.rater, self.score = headers.split("|")
        self.raters, self.criteria = raters.split("|")[: pick.randint(2, 4)], criteria.split("|")
        self.suffix = pick.choice(["csv"] * 8 + ["tsv", "csv.gz", "xlsx", "xls", "ods", "jsonl", "parquet"])
        self.is_text, self.is_grid = "sv" in self.suffix, self.suffix not in ("jsonl", "parquet")
        self.encoding = pick.choice([self.legacy, self.legacy, "utf-8", "utf-8-sig", "utf-16"])
        self.case = pick.choice([str, str.upper, str.lower, " {} ".format])
        self.spelling = pick.choice(["plain", "plain", "comma", "fraction", "spaces", "wide"])
        self.ids = pick.sample(["007", "7", "12", "A-1", "NA", "x y", *map(str, range(100, 130))], pick.randint(4, 20))

    def maybe(self):
        return self.random.random() < 0.35

    def mark(self, value):
        if value is None:
            return self.random.choice(["", "-", self.absent])
        text = f"{value:g}"
        wide = text.translate(WIDE_DIGITS) if self.encoding != "cp1252" else text
        spelled = {"comma": text.replace(".", ","), "fraction": f"{text}/6", "spaces": f" {text} ", "wide": wide}
        return spelled.get(self.spelling, value)

    def essay(self, name):
        return float(name) if name.isdigit() and name[0] != "0" and self.maybe() else name

    def write(self, path, rows, tiers=1):
        pick, path = self.random, path.with_suffix(f".{self.suffix}")
        if not self.is_grid:
            return save(path, [[str(cell) for cell in row] for row in rows])
        if self.maybe():
            rows.insert(pick.randint(tiers + 1, len(rows)), [""] * len(rows[0]))
        if self.maybe():
            at = pick.choice([0, 1, len(rows[0])])
            rows = [[*row[:at], "", *row[at:]] for row in rows]
        if self.maybe():
            rows = [[self.title] + [""] * pick.choice([0, len(rows[0]) - 1]), *[[]] * pick.randint(0, 2), *rows]
        if not self.is_text:
            return workbook(path, {"Info": [[self.title]], "Data": rows} if self.maybe() else {"Data": rows})
        delimiter = "\t" if self.suffix == "tsv" else pick.choice(",;\t")
        newline = pick.choice(["\n", "\r\n", "\r"])
        text = delimited(
            rows, delimiter, newline, pick.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC])
        )
        data = (f"sep={delimiter}{newline}{text}" if self.maybe() else text).encode(self.encoding)
        path.write_bytes(gzip.compress(data) if self.suffix.endswith("gz") else data)
        return path


def laid_out(form, layout, marks):
    """The header rows and the body. `marks` maps essay, rater and criterion to a mark or None."""
    essay, rater, score = map(form.case, (form.id, form.rater, form.score + (" /6" if form.maybe() else "")))
    one = form.criteria[0]

    def cells(name, raters, criteria):
        return [form.mark(marks[name, who, what]) for who in raters for what in criteria]

    if layout in ("long", "by criterion"):
        criteria = [one] if layout == "long" else form.criteria
        body = [[form.essay(name), who, *cells(name, [who], criteria)] for name in form.ids for who in form.raters]
        return [[essay, rater, *([score] if layout == "long" else criteria)]], body
    if layout == "by rater":
        return [[essay, *form.raters]], [[form.essay(name), *cells(name, form.raters, [one])] for name in form.ids]
    if layout == "paired":
        header = [form.case(f"{word}{n + 1}") for n in range(len(form.raters)) for word in (form.rater, form.score)]
        orders = {name: form.random.sample(form.raters, len(form.raters)) for name in form.ids}
        body = [[name, *(c for who in orders[name] for c in (who, *cells(name, [who], [one])))] for name in form.ids]
        return [[essay, *header]], body
    header = [[essay, *(cell for who in form.raters for cell in (who, ""))], ["", *form.criteria * len(form.raters)]]
    return header, [[form.essay(name), *cells(name, form.raters, form.criteria)] for name in form.ids]


def check_ratings(path, seed):
    form = Form(seed)
    layout = form.random.choice(["long", "by rater", "by criterion", "paired", *["merged"] * form.is_grid])
    levels = form.random.choice([range(1, 7), [n / 2 for n in range(2, 13)]])
    marks = {
        (name, who, what): None if at and form.random.random() < 0.1 else form.random.choice(levels)
        for at, name in enumerate(form.ids)
        for who in form.raters
        for what in form.criteria
    }
    header, body = laid_out(form, layout, marks)
    if form.maybe():
        header, body = (
            [[*row, "" if n else form.average] for n, row in enumerate(header)],
            [[*row, 3.25] for row in body],
        )
    if form.maybe():
        body.append([form.average, *[""] * (len(body[0]) - 2), 3.33])
    expected = [(*key, mark) for key, mark in marks.items() if mark is not None]
    if layout not in ("by criterion", "merged"):
        expected = [(name, who, mark) for name, who, what, mark in expected if what == form.criteria[0]]
    assert listed(read_ratings(form.write(path / "marks", header + body, len(header)))) == sorted(expected)


def check_essays(path, seed):
    form = Form(seed)
    words = [*form.raters, form.title, '"so"', "yes,", "no;", "it's", "3.5", "=1", "end.\n", "end.\r\n\r\n"]
    texts = {name: "It " + " ".join(form.random.choices(words, k=form.random.randint(3, 120))) for name in form.ids}
    scores = [form.random.randint(1, 6) for _ in texts]
    rows = [[form.case(form.id), form.case("Essay text"), form.case(form.score)]]
    rows += [
        [form.essay(name), text, form.mark(score)] for (name, text), score in zip(texts.items(), scores, strict=True)
    ]
    order = form.random.sample(range(3), 3)
    essays = read_essays(form.write(path / "essays", [[row[at] for at in order] for row in rows]))
    assert (essays.ids, essays.texts) == (form.ids, [normalise(text) for text in texts.values()])
    assert essays.scores["score"].tolist() == scores


@pytest.mark.parametrize("seed", range(150))
def test_ratings(tmp_path, seed):
    check_ratings(tmp_path, seed)


@pytest.mark.parametrize("seed", range(50))
def test_essays(tmp_path, seed):
    check_essays(tmp_path, seed)
