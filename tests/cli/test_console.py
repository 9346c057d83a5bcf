from equimark.cli import console


def test_a_slow_start_gives_no_estimate_of_the_time_left(monkeypatch, capsys):
    clock = iter([0, 0, 30, 60, 60, 120])
    monkeypatch.setattr(console.time, "monotonic", lambda: next(clock))
    with console.progress_bars() as show:
        for step in [("reading", 0, 900), ("reading", 1, 900), ("reading", 300, 900), ("epoch", 0, 4), ("epoch", 1, 4)]:
            show(*step)
    monkeypatch.undo()
    assert capsys.readouterr().err.splitlines() == [
        "reading: 1 of 900",
        "reading: 300 of 900, about 2.0 min left",
        "epoch: 1 of 4, about 3.0 min left",
    ]
