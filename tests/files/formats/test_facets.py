import pytest
from files.forms import listed, ratings_from, refused, warned

LABELS = "Labels=\n1,Persons\n1,N7,,2\n2,S8,,1\n*\n2,Raters\n1,Ida\n2,Joe\n*\n3,Task\n1,N\n2,S\n*\n"
BOTH = [("N7", "Ida", "N", 3), ("N7", "Joe", "N", 4), ("S8", "Ida", "S", 2), ("S8", "Joe", "S", 5)]


def read(tmp_path, settings, data, labels=LABELS):
    return ratings_from(tmp_path, f"Facets=3\n{settings}\n{labels}Data=\n{data}\n", name="spec.txt")


@pytest.mark.parametrize(
    ("settings", "data"),
    [
        ("", "1,1-2a,1,3,4\n2,1_2,2,2,5"),
        ("Dvalues=3,1,1,1", "1,1-2,3,4\n2,1-2,2,5"),
        ("Dvalues=\n1,$Line\n2,1-2\n*", "1,3,4\n2,2,5"),
        ("Dvalues=1,$Cumulative", "1-2,1,3,4\n1-2,2,2,5"),
        ("Entered in data=2,3,1\nDvalues=1,1-2", "1,1,3,4\n2,2,2,5"),
        ("Delements=L", "N7,Ida,N,3\nN7,Joe,N,4\nS8,Ida,S,2\nS8,Joe,S,5"),
        ("Delements=1L,2N,3LN", "N7,1-2,1,3,4\nS8,1-2,S,2,5"),
    ],
)
def test_ways_to_name_elements(tmp_path, settings, data):
    assert listed(read(tmp_path, settings, data)) == BOTH


def test_a_facet_from_the_group(tmp_path):
    assert listed(read(tmp_path, "Dvalues=3,1,$Group", "1,1,3\n2,1,2")) == [
        ("N7", "Ida", "S", 3),
        ("S8", "Ida", "N", 2),
    ]


@pytest.mark.parametrize(("setting", "first"), [("N", "3"), ("L", "2"), ("1L", "2"), ("NL", "3"), ("LN", "2")])
def test_labels_that_are_numbers(tmp_path, setting, first):
    labels = LABELS.replace("N7", "2").replace("S8", "3")
    assert read(tmp_path, f"Delements={setting}", "2,Ida,N,3", labels).table["id"].tolist() == [first]


@pytest.mark.parametrize(
    "models", ["Models=?,?,?,R4", "Model=\n?,1,?,R9\n?,2,#,R4\n*", "Models=?,?,?,Own\nRating scale=Own,R4\n1=low\n*"]
)
def test_a_mark_above_its_model_is_left_out(tmp_path, models):
    ratings = read(tmp_path, models, "1,1-2,1,3,4\n2,1-2,2,2,5")
    assert listed(ratings) == BOTH[:3]
    assert "the mark 5 is above" in warned(ratings)


def test_replication(tmp_path):
    assert read(tmp_path, "", "R3,1,1,1,3\n2,1,2,2").table["score"].tolist() == [3, 3, 3, 2]
    assert read(tmp_path, "Replication=M", "M2 1,1,1,3").table["score"].tolist() == [3, 3]
    with refused("replication"):
        read(tmp_path, "", "R0.5,1,1,1,3")


@pytest.mark.parametrize(("settings", "null"), [("", 0), ("Keepasnull=99", 99)])
def test_a_facet_that_does_not_apply(tmp_path, settings, null):
    assert listed(read(tmp_path, settings, f"1,1,{null},3\n2,1,2,2")) == [("N7", "Ida", "(none)", 3), BOTH[2]]


@pytest.mark.parametrize("value", ["3,$Nothing", "7,1", "3,9,1,1"])
def test_dvalues_that_make_no_sense(tmp_path, value):
    with refused("Dvalues="):
        read(tmp_path, f"Dvalues={value}", "1,1,3")
