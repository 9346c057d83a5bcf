"""The readers' advice is data: each face words it, and one that lacks the option leaves it out."""

import pickle

import pytest
from files.forms import ratings_from

from equimark.core.errors import DataError
from equimark.core.messages import hints, on_command_line, worded
from equimark.files import MissingColumnError, ReadOptions, read_essays
from equimark.files.score_tables import read_score_table

MARKS = "id,rater,score\n" + "".join(f"s{n},Ann,{n % 4 + 1}\n" for n in range(10))


def only_scale(hint):
    return '"scale"' if hint.option == "scale" else None


@pytest.mark.parametrize(
    ("text", "ending"),
    [
        (MARKS + "s10,Ann,99\n", 'to 4. Correct it; or, if it is right, state the scale with "scale"'),
        (MARKS + "s10,Ann,good\n", 'a number. Correct it; or name the levels, lowest first, as in "scale"'),
        (MARKS + "s10,Ann,3,5\n", "(as 3,5 does) needs quotes"),
        (MARKS.replace("rater", "who"), "can't tell who gave the marks. The columns are 'id', 'who' and 'score'"),
    ],
)
def test_a_message_reads_well_without_the_remedies_that_a_face_lacks(tmp_path, text, ending):
    with pytest.raises(DataError) as caught:
        ratings_from(tmp_path, text)
    assert worded(caught.value.message, only_scale).endswith(ending)
    assert "--" not in str(caught.value)
    assert "--" in worded(caught.value.message, on_command_line)


def test_a_missing_column_knows_which_option_named_it(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("id,text,m,h\n1,Some words,2,3\n")
    reads = {
        "keep": lambda: read_essays(path, keep=["nope"]),
        "traits": lambda: read_essays(path, traits=["nope"]),
        "columns": lambda: read_essays(path, columns={"id": "nope"}),
        "machine": lambda: read_score_table(path, "nope", ["h"]),
        "human": lambda: read_score_table(path, "m", ["nope"]),
        "groups": lambda: read_score_table(path, "m", ["h"], ["nope"]),
    }
    for option, read in reads.items():
        with pytest.raises(MissingColumnError) as caught:
            read()
        error = pickle.loads(pickle.dumps(caught.value))
        assert (error.name, error.option, [hint.option for hint in hints(error.message)]) == ("nope", option, [option])
        other = error.named_by("groups")
        assert (other.name, other.option) == ("nope", "groups")
        assert worded(other.message, on_command_line).startswith(f"{path}: --group: there is no column 'nope'.")


def test_a_files_problem_is_stored_in_the_command_lines_words_and_warned_of_with_hints(tmp_path):
    (tmp_path / "long.txt").write_text("word " * 5)
    essays = read_essays(tmp_path, options=ReadOptions(max_essay_chars=10))
    assert essays.table["problem"][0].endswith("pass --read max_essay_chars=N")
    assert [hint.key for text in essays.reading.warnings for hint in hints(text)] == ["max_essay_chars"]
