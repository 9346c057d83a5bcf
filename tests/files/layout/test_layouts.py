import pandas as pd
import pytest
from files.forms import listed, ratings_from, refused, save, warned, workbook

from equimark.core.errors import DataError
from equimark.files import ReadOptions, read_ratings
from equimark.files.values import vocabulary
from equimark.files.values.headers import meaning

PLAIN = [("s1", "Ann", 3), ("s1", "Bob", 4), ("s2", "Ann", 2), ("s2", "Bob", 2), ("s3", "Ann", 5), ("s3", "Bob", 2)]
LONG = "".join(f"{essay},{rater},{mark}\n" for essay, rater, mark in PLAIN)
WIDE = "s1,3,4\ns2,2,2\ns3,5,2\n"
BY_CRITERION = sorted(
    (essay, rater, item, mark)
    for essay, marks in {"s1": (3, 4, 2, 5), "s2": (1, 2, 2, 3)}.items()
    for (rater, item), mark in zip(
        [("Ann", "Content"), ("Ann", "Style"), ("Bob", "Content"), ("Bob", "Style")], marks, strict=True
    )
)
CROSSED = "s1,3,4,2,5\ns2,1,2,2,3\n"


@pytest.mark.parametrize(
    "header",
    [
        "id,rater,score",
        " ESSAY_ID , Rater  ,SCORE",
        "StudentID,MarkerName,Mark /5",
        "Candidate No.,Marked by,Mark (out of 5)",
        "Student's name,Examiner (initials),Final mark",
        "Script #,Judge:,Points [max 5]",
        "person,grader_id,holistic_score",
        "Essay,Teacher,Grade",
        "ＩＤ,Ｒａｔｅｒ,Ｓｃｏｒｅ",
        "受験番号,採点者,得点（5点満点）",
        "生徒ID,評価者名,評点",
        "학번,채점자,점수",
        "학생 이름,평가자 ID,점수(5점 만점)",
        "学号,评分员,分数",
        "考生编号,阅卷老师,得分（满分5分）",
        "Schüler/in,Prüfer,Punkte (max. 5)",
        "Matrikelnummer,Korrektor,Note",
        "Élève,Correcteur,Note sur 5",
        "Nom de l'élève,Évaluateur,Note /5",
        "N° de copie,Examinateur,Note",
        "Alumno,Evaluador,Puntuación",
        "Código del estudiante,Corrector,Calificación",
        "Nome do aluno,Avaliador,Nota",
        "ID da redação,Corretor,Pontuação",
        "学生 / Student,評価者 / Rater,得点 / Score",
    ],
)
def test_headers(tmp_path, header):
    ratings = ratings_from(tmp_path, f"{header}\n{LONG}")
    assert listed(ratings) == PLAIN
    assert not ratings.reading.warnings


@pytest.mark.parametrize(
    "text",
    [
        "Student,Ann,Bob\n" + WIDE,
        ",Ann,Bob\n" + WIDE,
        "Kid,Ann,Bob\n" + WIDE,
        "Student,Ann's mark,Bob's mark\n" + WIDE,
        "Student,score_Ann,score_Bob\n" + WIDE,
        "Student,Score (Ann),Score (Bob)\n" + WIDE,
        "Student,Ann /5,Bob /5\n" + WIDE,
        "Student,Marks,\n,Ann,Bob\n" + WIDE,
        ",Markers,\nStudent,Ann,Bob\n" + WIDE,
        ",Ann,Bob\nStudent,Score,Score\n" + WIDE,
        "Year 9 essays\nTeacher:,Ms Lee,Date:\n\nStudent,Ann,Bob\n" + WIDE,
        "Student,Ann,Bob,Average\ns1,3,4,3.5\ns2,2,2,2\ns3,5,2,3.5\nAverage,3.33,2.67,3\nMax,5,4,3.5\n",
        "Student,Ann,Bob,Total,Comments\ns1,3,4,7,good\ns2,2,2,4,\ns3,5,2,7,late\n,10,8,18,\n",
        "Student,Ann,Bob,Ergebnisspalte\ns1,3,4,3.5\ns2,2,2,2\ns3,5,2,3.5\n",
        "Student,Ann,Bob,Score\ns1,3,4,4\ns2,2,2,2\ns3,5,2,3\n",
        "No.,Student,Class,Age,Ann,Bob\n1,s1,A,14,3,4\n2,s2,B,15,2,2\n3,s3,A,14,5,2\n",
        ",Student,Ann,Bob\n0,s1,3,4\n1,s2,2,2\n2,s3,5,2\n",
        ",,,,\n,Student,,Ann,Bob\n,s1,,3,4\n,,,,\n,s2,,2,2\n,s3,,5,2\n",
        "Student,Ann,Bob\ns1,3,4\nStudent,Ann,Bob\ns2,2,2\ns3,5,2\nExported on Monday\n",
        "Class:,9B,2024\nTeacher,Date,2024-03-05\n\nStudent,Ann,Bob\n" + WIDE,
        "Student,Ann,Bob\nMax points,5,5\n" + WIDE + "Mean per rater,3.3,2.7\nTotal marks given,10,8\n",
        "Student,Ann,Bob\n" + WIDE + "Whole lot,10,8\n",
        "Student,Ann,Bob\n" + WIDE + "Typical,3.33,2.67\n",
        "Student,Ann,Bob,Rounded mean of both,Moderated mark\ns1,3,4,4,3\ns2,2,2,2,2\ns3,5,2,4,3\n",
        "Student,Teacher,Ann,Bob\ns1,Lee,3,4\ns2,Lee,2,2\ns3,Kim,5,2\n",
        "id,rater1,score1,rater2,score2\ns1,Ann,3,Bob,4\ns2,Bob,2,Ann,2\ns3,Ann,5,Bob,2\n",
        "id,rater1,rater2,score1,score2,rater3,score3\ns1,Ann,Bob,3,4,,\ns2,Bob,Ann,2,2,,\ns3,Ann,Bob,5,2,,\n",
        "id,Marker,Mark,Marker,Mark,Mean\ns1,Ann,3,Bob,4,3.5\ns2,Bob,2,Ann,2,2\ns3,Ann,5,Bob,2,3.5\n",
        "id,Marker,Mark,Marker.1,Mark.1\ns1,Ann,3,Bob,4\ns2,Bob,2,Ann,2\ns3,Ann,5,Bob,2\n",
        "id,Rater 1,Mark,Rater 2,Mark,Final\ns1,Ann,3,Bob,4,4\ns2,Bob,2,Ann,2,2\ns3,Ann,5,Bob,2,3\n",
        "id,First marker,1st mark,Second marker,2nd mark\ns1,Ann,3,Bob,4\ns2,Bob,2,Ann,2\ns3,Ann,5,Bob,2\n",
        "id,Rater A,Rater A score,Rater B,Rater B score\ns1,Ann,3,Bob,4\ns2,Bob,2,Ann,2\ns3,Ann,5,Bob,2\n",
        "id,rater1_id,rater1_score,rater2_id,rater2_score\ns1,Ann,3,Bob,4\ns2,Bob,2,Ann,2\ns3,Ann,5,Bob,2\n",
        "Name,Erstkorrektor,Note 1,Zweitkorrektor,Note 2\ns1,Ann,3,Bob,4\ns2,Bob,2,Ann,2\ns3,Ann,5,Bob,2\n",
        "番号,評価者１,得点１,評価者２,得点２\ns1,Ann,3,Bob,4\ns2,Bob,2,Ann,2\ns3,Ann,5,Bob,2\n",
        ",Round one,,Round two,\nid,Rater,Score,Rater,Score\ns1,Ann,3,Bob,4\ns2,Bob,2,Ann,2\ns3,Ann,5,Bob,2\n",
        "id,rater,score\ns1,Ann,3\n,Bob,4\ns2,Ann,2\n,Bob,2\ns3,Ann,5\n,Bob,2\n",
        "id,student,rater,score\n" + "".join(f"{n + 70},{line}\n" for n, line in enumerate(LONG.split())),
        "id,rater,score\n" + LONG + "s3,Average,3.5\nTotal,,18\n",
    ],
)
def test_layouts_of_one_mark(tmp_path, text):
    assert listed(ratings_from(tmp_path, text)) == PLAIN


@pytest.mark.parametrize(
    "text",
    [
        "id,rater,Content,Style\ns1,Ann,3,4\ns1,Bob,2,5\ns2,Ann,1,2\ns2,Bob,2,3\n",
        "id,rater,Content /5,Style /5,Total /10\ns1,Ann,3,4,7\ns1,Bob,2,5,7\ns2,Ann,1,2,3\ns2,Bob,2,3,5\n",
        "id,rater,Content,Style,Score\ns1,Ann,3,4,7\ns1,Bob,2,5,7\ns2,Ann,1,2,3\ns2,Bob,2,3,5\n",
        "id,rater,Content,Style,Note\ns1,Ann,3,4,good\ns1,Bob,2,5,\ns2,Ann,1,2,see me\ns2,Bob,2,3,\n",
        "id,criterion,Ann,Bob\ns1,Content,3,2\ns1,Style,4,5\ns1,Total,7,7\ns2,Content,1,2\ns2,Style,2,3\n",
        "id,Ann,,Bob,\n,Content,Style,Content,Style\n" + CROSSED,
        "Essay marks\n,Ann,,Bob,\nid,Content,Style,Content,Style\n" + CROSSED,
        "id,Content,,Style,\n,Ann,Bob,Ann,Bob\ns1,3,2,4,5\ns2,1,2,2,3\n",
        "id,Ann,,,Bob,,\n,Content,Style,Total,Content,Style,Total\ns1,3,4,7,2,5,7\ns2,1,2,3,2,3,5\n",
        "id,Ann_Content,Ann_Style,Bob_Content,Bob_Style\n" + CROSSED,
        "id,Content (Ann),Style (Ann),Content (Bob),Style (Bob)\n" + CROSSED,
        # The layout of ELLIPSE's raw file, whose Kaggle IDs have gaps.
        "Filename,Text,Rater_1,Content_1,Style_1,Identifying_Info_1,Rater_2,Content_2,Style_2,Identifying_Info_2,"
        "text_id_kaggle\ns1,Words.,Ann,3,4,0,Bob,2,5,1,\ns2,More.,Bob,2,3,0,Ann,1,2,0,AB12\n",
    ],
)
def test_layouts_by_criterion(tmp_path, text):
    assert listed(ratings_from(tmp_path, text)) == BY_CRITERION


def test_people_called_mark_and_max_are_raters_and_writers(tmp_path):
    ratings = ratings_from(tmp_path, "Student,Anna,Mark,Max\nMin,1,2,1\nEva,3,4,2\nMax,5,3,4\n")
    assert set(ratings.table["rater"]) == {"Anna", "Mark", "Max"}
    assert set(ratings.table["id"]) == {"Min", "Eva", "Max"}


def test_an_overall_mark_beside_each_raters_criteria(tmp_path):
    ratings = ratings_from(tmp_path, "id,rater1,rater1_wit,rater2,rater2_wit\ns1,1,2,3,4\n")
    marks = [("rater1", "score", 1), ("rater1", "wit", 2), ("rater2", "score", 3), ("rater2", "wit", 4)]
    assert listed(ratings) == [("s1", *mark) for mark in marks]


def test_no_two_header_words_add_up_to_another():
    for kind, words in {"score": vocabulary.SCORE, "rater": vocabulary.RATER, "time": vocabulary.TIME}.items():
        assert {word for word in words if meaning(word).kind != kind} == set()


def test_initials_are_raters(tmp_path):
    ratings = ratings_from(tmp_path, "Student,JK,NO\ns1,1,2\ns2,3,2\n")
    assert listed(ratings) == [("s1", "JK", 1), ("s1", "NO", 2), ("s2", "JK", 3), ("s2", "NO", 2)]


def test_a_summary_in_the_middle_is_reported(tmp_path):
    assert "'Media' are taken for totals" in warned(ratings_from(tmp_path, "Student,Ann,Bob\nMedia,1,2\n" + WIDE))


def test_one_person_gave_all_the_marks(tmp_path):
    with refused("--column rater=none"):
        ratings_from(tmp_path, "id,mark\ns1,3\n")
    assert listed(ratings_from(tmp_path, "id,mark\ns1,3\n", columns={"rater": "none"})) == [("s1", "marker", 3)]


def test_data_that_sounds_like_a_header(tmp_path):
    ratings = ratings_from(tmp_path, "Kid,Teacher,Peer,Self\nStudent 1,3,4,5\nStudent 2,2,3,3\n")
    assert listed(ratings)[:3] == [("Student 1", "Peer", 4), ("Student 1", "Self", 5), ("Student 1", "Teacher", 3)]


def test_numbered_raters(tmp_path):
    assert listed(ratings_from(tmp_path, "id,101,102\ns1,3,4\n")) == [("s1", "101", 3), ("s1", "102", 4)]
    paired = ratings_from(tmp_path, "id,rater1,score1,rater2,score2\ns1,1,3,2,4\n")
    assert listed(paired) == [("s1", "1", 3), ("s1", "2", 4)]


def test_given_name_and_surname_make_an_id(tmp_path):
    ratings = ratings_from(tmp_path, "First name,Last name,R1,R2\nAda,Lee,1,2\nAda,Kim,3,4\n")
    assert set(ratings.table["id"]) == {"Ada Lee", "Ada Kim"}


def test_a_column_far_from_the_marks_is_reported(tmp_path):
    ratings = ratings_from(tmp_path, "Student,Ann,Bob,Umfang\ns1,3,4,310\ns2,2,2,205\ns3,5,2,420\n")
    assert listed(ratings) == PLAIN
    assert "'Umfang'" in warned(ratings)


def test_every_row_left_out_has_its_number_and_reason(tmp_path):
    text = "Spring\nid,rater,score\ns1,Ann,3\n\ns2,Ann,absent\ns3,Ann,\n,Ann,2\ns5,,4\ns6,Bob,4\ns7,Bob,1\nTotal,,9\n"
    assert [(entry.row, entry.reason) for entry in ratings_from(tmp_path, text).reading.left_out] == [
        (1, "above the header: 'Spring'"),
        (5, "no mark: 'absent'"),
        (6, "no mark"),
        (7, "no essay ID"),
        (8, "no rater"),
        (11, "a summary row: 'Total'"),
    ]


@pytest.mark.parametrize(
    ("text", "cause", "hints", "columns"),
    [
        ("id,who,score\n" + LONG, "--column rater=NAME", [], {"rater": "who"}),
        ("id,rater,wie gut\n" + LONG.replace("\n", ",x\n"), "4 cells", None, None),
        (LONG, "header=none", ["header=none"], {"id": "#1", "rater": "#2", "score": "#3"}),
        ("id,rater,score,mark\n" + LONG.replace("\n", ",1\n"), "--column score=NAME", [], {"score": "score"}),
        ("id,Content,Style\n" + WIDE, "who gave the marks", None, None),
        ("id,Task 1,Task 2\n" + WIDE, "who gave the marks", None, None),
        ("id,R1,R2\ns1,3,good\ns2,2,poor\ns3,1,2\n", "row 2: in the column 'R2'", None, None),
        ("id,xx,yy\n1,1,3\n1,2,4\n2,1,2\n2,2,2\n", "IDs repeat", None, None),
        ("id,Ann,Ann\n" + WIDE, "give each its own name", None, None),
    ],
)
def test_an_unclear_table_names_the_flag_that_settles_it(tmp_path, text, cause, hints, columns):
    with refused(cause):
        ratings_from(tmp_path, text)
    if columns:
        assert listed(ratings_from(tmp_path, text, *hints, columns=columns)) == PLAIN


def test_two_header_rows_of_unknown_words(tmp_path):
    text = "id,Ann,,Bob,\n,Wit,Pace,Wit,Pace\n" + CROSSED
    with refused("--read top=rater"):
        ratings_from(tmp_path, text)
    assert listed(ratings_from(tmp_path, text, "top=rater"))[0] == ("s1", "Ann", "Pace", 4)
    assert listed(ratings_from(tmp_path, text, "top=item"))[0] == ("s1", "Pace", "Ann", 4)


def test_a_forgotten_facet_is_named(tmp_path):
    text = "id,rater,type,criterion,score\n1,A,E,k1,2\n1,A,I,k1,3\n2,A,E,k1,1\n2,A,I,k1,1\n"
    assert "--column item=type+criterion" in warned(ratings_from(tmp_path, text))
    settled = ratings_from(tmp_path, text, columns={"item": "type+criterion"})
    assert settled.table["item"].tolist() == ["E/k1", "I/k1"] * 2
    assert not settled.reading.warnings


def test_one_id_on_two_prompts_is_no_repeat(tmp_path):
    ratings = ratings_from(tmp_path, "id,prompt,rater,score\n1,a,A,2\n1,b,A,3\n")
    assert list(ratings.by_prompt()) == ["a", "b"]
    assert not ratings.reading.warnings


def test_kept_columns_follow_their_rows(tmp_path):
    ratings = ratings_from(tmp_path, "id,Set,Ann,Bob\ns1,007,3,\ns2,2.0,2,4\n", keep=["set"])
    assert ratings.kept["set"].tolist() == ["007", "2", "2"]
    with pytest.raises(DataError, match="did you mean 'Set'"):
        ratings_from(tmp_path, "id,Set,Ann,Bob\ns1,007,3,4\n", keep=["Sett"])


@pytest.mark.parametrize("suffix", ["tsv", "csv.gz", "tsv.gz", "xlsx", "xls", "ods", "jsonl", "json", "parquet"])
def test_containers(tmp_path, suffix):
    rows = [["id", "rater", "score"], ["007", "NA", 3], [7, "NA", 4.5], [12.0, "None", ""], [12.0, "Zoë", 0]]
    ratings = read_ratings(save(tmp_path / f"marks.{suffix}", rows))
    assert listed(ratings) == [("007", "NA", 3), ("12", "Zoë", 0), ("7", "NA", 4.5)]


def test_frames():
    long = pd.DataFrame(PLAIN, columns=["id", "rater", "score"])
    before = long.copy()
    wide = long.pivot(index="id", columns="rater", values="score")
    for frame in (long, long.set_index("id"), long.astype("category"), wide, wide.rename_axis(None).astype("Float32")):
        assert listed(read_ratings(frame)) == PLAIN
    pd.testing.assert_frame_equal(long, before)
    crossed = pd.DataFrame(BY_CRITERION).pivot(index=0, columns=[1, 2], values=3).rename_axis("id")
    assert listed(read_ratings(crossed)) == BY_CRITERION


def test_merged_cells_in_a_workbook(tmp_path):
    rows = [
        ["Spring"],
        ["id", "Ann", "", "Bob", ""],
        ["", *["Content", "Style"] * 2],
        ["s1", 3, 4, 2, 5],
        ["s2", 1, 2, 2, 3],
    ]
    path = workbook(tmp_path / "a.xlsx", {"S": rows}, merged=["A1:E1", "A2:A3", "B2:C2", "D2:E2"])
    assert listed(read_ratings(path)) == BY_CRITERION
    rows = [["id", "rater", "score"], *(["" if row == PLAIN[1] else row[0], *row[1:]] for row in PLAIN)]
    assert listed(read_ratings(workbook(tmp_path / "b.xlsx", {"S": rows}, merged=["A2:A3"]))) == PLAIN


def test_sheets(tmp_path):
    header, path = ["id", "rater", "score"], tmp_path / "marks.xlsx"
    marks = [header, *PLAIN]
    workbook(
        path, {"Read me": [["Marks of the spring term"]], "Marks": marks, "Old": marks, "Empty": []}, hidden=["Old"]
    )
    assert listed(read_ratings(path)) == PLAIN
    assert "'Read me'" in warned(read_ratings(path))
    assert listed(read_ratings(workbook(path, {"9a": marks[:3], "9b": [header, *PLAIN[2:]]}))) == PLAIN

    workbook(path, {"Draft": marks[:5], "Final": marks})
    with refused(r"'Draft' and 'Final'.*--read sheet=NAME"):
        read_ratings(path)
    assert listed(read_ratings(path, options=ReadOptions(sheet="final"))) == PLAIN

    workbook(path, {name: [["id", "score"], *((e, m) for e, r, m in PLAIN if r == name)] for name in ("Ann", "Bob")})
    with refused("--column rater=sheet"):
        read_ratings(path)
    assert listed(read_ratings(path, columns={"rater": "sheet"})) == PLAIN

    with pytest.raises(DataError, match=r"sheet '9b', row 3: the mark 'q'"):
        read_ratings(workbook(path, {"9a": marks[:3], "9b": [header, PLAIN[2], ["s9", "Ann", "q"]]}))


SPECIFICATION = """Title = A test ; a comment
Facets = 3
Entered in data = 2,1,3
Models = ?,?,?,R5
*
Labels =
1, Examinees
1 = s1
2 = s2
*
2, Judges
1, Ann
2, Bob
;3, Cy
*
3, Traits
1, Content
2, Style
*
"""


@pytest.mark.parametrize(
    "data",
    [
        "Data =\n1,1,1-2,3,4\n2,1,1-2,2,5\n1,2,1-2,1,2\n2 2 1 2\n2,2,2,3 ; the last\n3,1,1-2,1,1\n2,2,1,.\n",
        "Dvalues = 3, 1-2\nData =\n1,1,3,4\n2,1,2,5\n1,2,1,2\n2,2,2,3\n",
        "Data = beside.txt\n",
    ],
)
def test_facets_specifications(tmp_path, data):
    (tmp_path / "beside.txt").write_text("1-2,1,1,3,2\n1-2,1,2,4,5\n1,2,1-2,1,2\n2,2,1-2,2,3\n")
    assert listed(ratings_from(tmp_path, SPECIFICATION + data, name="spec.txt")) == BY_CRITERION


@pytest.mark.parametrize(
    ("data", "cause"),
    [("", "no Data="), ("Data=\n1,1,1-2,3,4,5\n", "row 21: the line has 3 marks"), ("Data=../up.txt", "same folder")],
)
def test_bad_facets_specifications(tmp_path, data, cause):
    (tmp_path / "in").mkdir()
    (tmp_path / "up.txt").write_text("1,1,1,3\n")
    with refused(cause):
        ratings_from(tmp_path / "in", SPECIFICATION + data, name="spec.txt")
