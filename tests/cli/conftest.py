import pytest

from equimark.cli.app import main


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo") / "out"
    with pytest.raises(SystemExit, match="0"):
        main(["demo", "-o", str(folder)])
    return folder
