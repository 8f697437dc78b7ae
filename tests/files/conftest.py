"""A file of any content, read as events."""

import pytest

from support.reading import read_events


@pytest.fixture
def read(tmp_path):
    def read(content, **reading):
        (tmp_path / "file").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_events(tmp_path / "file", **reading)

    return read
