import csv

import pytest
from files.forms import archive, delimited, listed, ratings_from, warned
from hypothesis import given
from hypothesis import strategies as st

from equimark.core.errors import DataError
from equimark.files import ReadOptions, read_essays, read_ratings
from equimark.files.formats.delimited import _Parser
from equimark.files.table import Notes

NAMES = {
    "cp1252": ["Müller", "José", "François", "João", "Weiß", "Élodie", "Muñoz", "O’Neil", "Åsa", "Conceição", "Jürgen"],
    "cp932": ["田中", "佐藤", "鈴木", "髙橋", "さくら", "山本 太郎", "ｽｽﾞｷ", "渡辺", "伊藤", "中村", "小林"],
    "cp949": [
        "김민수",
        "이영희",
        "박지훈",
        "최수진",
        "정우성",
        "강하늘",
        "조은별",
        "윤서연",
        "장도윤",
        "한지민",
        "오세훈",
    ],
    "gb18030": ["王伟", "李娜", "张老师", "刘洋", "陈静", "杨帆", "赵敏", "黄磊", "周杰", "吴芳", "徐明"],
    "cp1251": ["Иванов", "Петрова", "Смирнов"],
    "mac_roman": ["Müller", "José", "François"],
}


def essays_from(tmp_path, data, name="essays.csv"):
    (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
    return read_essays(tmp_path / name)


@pytest.mark.parametrize("encoding", NAMES)
def test_a_few_names_are_enough_to_tell_the_encoding(tmp_path, encoding):
    names = NAMES[encoding]
    for chosen in (names, *(names[at : at + 3] for at in range(len(names) - 2))):
        text = "id,rater,score\n" + "".join(f"1,{name},3\n" for name in chosen)
        assert ratings_from(tmp_path, text, encoding=encoding).table["rater"].tolist() == chosen


@pytest.mark.parametrize("encoding", ["cp1252", "cp932", "cp949", "gb18030"])
def test_one_name_is_read_rightly_or_with_a_warning(tmp_path, encoding):
    for name in NAMES[encoding]:
        text = f"id,rater,score\n1,{name},3\n"
        ratings = ratings_from(tmp_path, text, encoding=encoding)
        assert ratings.table["rater"][0] == name or "--read encoding" in warned(ratings)
        assert ratings_from(tmp_path, text, f"encoding={encoding}", encoding=encoding).table["rater"][0] == name


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_unicode_encodings(tmp_path, encoding):
    ratings = ratings_from(tmp_path, "id\trater\tscore\r\n1\t田中一\t3\r\n", encoding=encoding, name="marks.txt")
    assert listed(ratings) == [("1", "田中一", 3)]


SPANISH = """El año pasado, según la señora Muñoz, los niños aprendían más rápido. También está aquí la razón: después
del último día, él pidió información política y económica, además de música, educación y atención. Así será mañana,
aún sin ningún público, cuando el país esté allí. Sí, quizá la mayoría tenía una opinión común, difícil y única."""


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", SPANISH),
        ("mac_roman", SPANISH),
        ("cp1252", "François José Müller Pérez Sánchez Luís Anaïs Núñez Hélène João Köhler Seán Peña Inês"),
        ("cp1252", "We waited — and waited."),
        ("cp1252", "It cost £5, which isn’t much."),
        ("cp1250", "Příliš žluťoučký kůň úpěl ďábelské ódy, řekl učitel žákům, kteří ještě neuměli číst."),
        ("cp1251", "Школе нужен сад, потому что дети учатся лучше, когда работают руками на свежем воздухе весной."),
        ("gb18030", " ".join(a[0] + b[1:] for a in NAMES["gb18030"] for b in NAMES["gb18030"][:4])),
        ("euc_jp", "学校には庭が必要だと思います。"),
        ("cp950", "我認為學校需要一個花園，因為孩子們在戶外學得更好。"),
        ("cp1253", "Το σχολείο χρειάζεται έναν κήπο."),
        ("cp1254", "Öğrenciler bahçede çalışırken daha iyi öğreniyor, çünkü dışarısı güneşli."),
        ("cp1252", "Søren og Håkon går på skole i Ålborg."),
    ],
)
def test_an_essay_in_a_legacy_encoding(tmp_path, encoding, text):
    text = " ".join(text.split())
    assert essays_from(tmp_path, f'id,text\n1,"{text}"\n'.encode(encoding)).texts == [text]


def test_a_doubtful_guess_names_the_encoding_and_its_rival(tmp_path):
    """Names in EUC-JP without any kana are valid Chinese and Korean too."""
    ratings = ratings_from(tmp_path, "id,rater,score\n1,鈴木,3\n1,石川,4\n2,山田,4\n", encoding="euc_jp")
    assert all(part in warned(ratings) for part in ("the encoding is a guess", "--read encoding=NAME", "euc_jp"))


def test_a_broken_closing_quote_in_a_short_essay(tmp_path):
    assert essays_from(tmp_path, b"id,text\n1,She said \x93no\x94\x9d\n").texts == ["She said “no”"]


def test_a_byte_that_cp1252_leaves_undefined(tmp_path):
    essays = essays_from(tmp_path, f'id,text\n1,"{SPANISH}"\n'.encode("cp1252") + b"2,\x93Hi\x94\x9d\n")
    assert (essays.texts[0].split(), essays.texts[1]) == (SPANISH.split(), "“Hi”")


def test_the_only_accent_comes_after_megabytes(tmp_path):
    rows = "".join(f"{n},{'word ' * 200}\n" for n in range(2500))
    assert essays_from(tmp_path, f"id,text\n{rows}last,Café\n".encode("cp1252")).texts[-1] == "Café"


def test_a_stray_byte_in_utf8(tmp_path):
    essays = essays_from(tmp_path, "id,text\n1,Ça a été génial\n".encode() + b"2,It\x92s fine\n")
    assert essays.texts == ["Ça a été génial", "It’s fine"]
    assert "apart from some bytes" in warned(essays)


@pytest.mark.parametrize(
    "text",
    [
        "id;rater;score\r1;Lee, A;3,5\r2;Kim, B;4\r",
        "sep=;\r\nid;rater;score\r\n1;Lee, A;3,5\r\n2;Kim, B;4",
        "Marks, spring term, all classes\nid;rater;score;\n1;Lee, A;3,5;\n2;Kim, B;4;\n",
        'id, rater, score\n1, "Lee, A", "3,5"\n2, "Kim, B", 4\n\x1a',
        '"id"\t"rater"\t"score"\r\r\n1\tLee, A\t3.5\r\r\n2\tKim, B\t4\r\r\n',
        "id;rater;score\n1;Lee, A\0\0;3.5\n2;Kim, B;4\n",
        "id|rater|score|note to self\n1|Lee, A|3.5\n2|Kim, B|4|ok\n",
    ],
)
def test_dialects(tmp_path, text):
    assert listed(ratings_from(tmp_path, text)) == [("1", "Lee, A", 3.5), ("2", "Kim, B", 4)]


def test_a_zipped_table(tmp_path):
    path = archive(tmp_path / "form.csv.zip", {"form.csv": "id,rater,score\n1,A,3\n", "__MACOSX/._form.csv": "x"})
    assert listed(read_ratings(path)) == [("1", "A", 3)]


@given(
    st.lists(st.lists(st.text("ab ,;\"\n'", max_size=6), min_size=3, max_size=3), min_size=1, max_size=6),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_the_parser_agrees_with_the_standard_library(rows, delimiter, quoting):
    lines = delimited(rows, delimiter, "\n", quoting).split("\n")[:-1]
    assert [cells for _, cells in _Parser(iter(lines), delimiter, "", ReadOptions(), Notes()).rows()] == rows


@pytest.mark.parametrize("third", ["Plain.", '"Quoted."', 'He is 6"', '"Opens too.'])
def test_an_unclosed_quote_in_a_tsv_swallows_nothing(tmp_path, third):
    essays = essays_from(tmp_path, f'id\ttext\tscore\n1\t"Unclosed.\t1\n2\tSecond.\t2\n3\t{third}\t3\n', "essays.tsv")
    assert essays.scores["score"].tolist() == [1, 2, 3]
    assert essays.texts[:2] == ['"Unclosed.', "Second."]
    assert "row 2 has an unclosed quote" in warned(essays)


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        ('"He said "no", and left."', 'He said "no", and left.'),
        ('"No" he said.', '"No" he said.'),
        (r'"He said \"no\" twice."', 'He said "no" twice.'),
        ('"One.\r\n\r\nTwo, three."', "One.\nTwo, three."),
        ('"' + "long, " * 100_000 + 'end"', "long, " * 100_000 + "end"),
    ],
    ids=range(5),
)
def test_quotes_in_a_csv(tmp_path, cell, text):
    assert essays_from(tmp_path, f"id,text,score\n1,{cell},2\n2,Next.,3\n").texts == [text, "Next."]


def test_indented_paragraphs_in_a_tsv(tmp_path):
    assert essays_from(tmp_path, 'id\ttext\n1\t"One.\n\tTwo."\n', "essays.tsv").texts == ["One.\nTwo."]


def test_one_column_of_essays(tmp_path):
    essays = essays_from(tmp_path, 'text\nWell, yes, I do.\n""\n"No, never."\n')
    assert dict(zip(essays.ids, essays.texts, strict=True)) == {"1": "Well, yes, I do.", "2": "", "3": "No, never."}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('id,rater,score\n1,Ann,3\n2,"Bob,4\n3,Cy,2\n', "row 3: a quote"),
        ('id,rater,score\n1,"Ann,3\n2,Bob",4\n', "row 2: the rater runs over several lines"),
        ("id,rater,score\n1,Ann,3\n2,Bob,3,5\n", "row 3: the row has 4 cells"),
        ("", "empty"),
        ("\n \n", "empty"),
        ("id,rater,score\n", "no rows"),
        ("id,rater,score\n1,Ann,-\n", "no marks"),
        ("\0\1\2\3" * 9, "binary"),
        ("id,rater,score\n1,Ann,3\n" + "\0" * 512 + "9,Bob,2\n", "binary"),
        ("<html><table>", "web page"),
        ('{"id": 1}\n{"id": ', "row 2: it isn't valid JSON"),
        ("PK\3\4 and no more", "damaged"),
    ],
)
def test_broken_files(tmp_path, text, cause):
    with pytest.raises(DataError, match=rf"marks\.csv.*{cause}"):
        ratings_from(tmp_path, text)


def test_a_missing_file(tmp_path):
    with pytest.raises(DataError, match=r"nowhere\.csv: there is no such file"):
        read_ratings(tmp_path / "nowhere.csv")
