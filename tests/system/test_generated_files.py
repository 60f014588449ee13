"""The files that are made from the tools' own declarations must be made again when a tool changes."""

from shell import ROOT, RUN, call


def texts(folder):
    return {path.name: path.read_text(encoding="utf-8") for path in folder.iterdir()}


def test_the_chains_are_up_to_date(tmp_path):
    assert (ended := call([*RUN, "chains", tmp_path])).returncode == 0, ended.stderr
    assert texts(ROOT / "resources" / "chains") == texts(tmp_path), "Run: python3 scripts/run.py chains"


def test_the_reference_of_the_tools_is_up_to_date(tmp_path):
    assert (ended := call([*RUN, "docs", tmp_path / "tools.md"])).returncode == 0, ended.stderr
    written = (ROOT / "docs" / "tools.md").read_text(encoding="utf-8")
    assert written == texts(tmp_path)["tools.md"], "Run: python3 scripts/run.py docs"
