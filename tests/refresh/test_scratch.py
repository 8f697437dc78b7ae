import tempfile

import numpy as np
import pytest

from placegraph.concepts.arrays.columns import Column
from placegraph.refresh import scratch


@pytest.mark.parametrize("has_folder", [True, False])
def test_a_big_column_keeps_its_values_and_leaves_no_file(
    has_folder, tmp_path, monkeypatch, caplog
):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path if has_folder else tmp_path / "none"))
    monkeypatch.setattr(scratch, "_SECONDS_BETWEEN_CHECKS", 0)
    monkeypatch.setattr(scratch, "_MOST_MAPPED_BYTES", 0)
    space = scratch.Scratch()
    column, values = Column(np.int64, space), np.arange(1 << 20)
    for part in np.split(values, 32):
        column.extend(part)
        space.release()
    assert np.array_equal(column.values, values)
    assert column.values.base.flags.owndata != has_folder
    assert ("Set TMPDIR" in caplog.text) != has_folder
    assert not list(tmp_path.iterdir())
