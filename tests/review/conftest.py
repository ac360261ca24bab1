import pytest


@pytest.fixture
def root(tmp_path, monkeypatch):
    """An empty working folder."""
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    return tmp_path / "project"
