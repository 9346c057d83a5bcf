"""The end of a run's output: which tests were skipped, and how to include them."""

from collections import Counter, defaultdict


def pytest_terminal_summary(terminalreporter):
    """One paragraph for each reason, with the files that it affects. It stands in for the list of `-rs`."""
    if terminalreporter.hasopt("s"):
        return
    files = defaultdict(Counter)
    for report in terminalreporter.stats.get("skipped", []):
        reason = report.longrepr[2].removeprefix("Skipped: ")
        files[reason][report.nodeid.partition("::")[0]] += 1
    if not files:
        terminalreporter.write_line("No test was skipped.")
        return
    terminalreporter.ensure_newline()
    terminalreporter.section("skipped tests, and how to include them")
    for reason, counts in sorted(files.items()):
        terminalreporter.write_line(f"{counts.total()} skipped: {reason}")
        for name, count in sorted(counts.items()):
            terminalreporter.write_line(f"    {name} ({count})")
