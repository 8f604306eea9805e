import pytest

from via.boards import Board


@pytest.fixture
def board(scratch_folder, monkeypatch):
    made = Board()
    monkeypatch.setenv("PERFLET_DEVICE_BUILDS", str(made.build.parent.parent))
    return made
