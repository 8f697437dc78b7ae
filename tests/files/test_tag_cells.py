"""Tags as files write them."""

import pytest

from support.rows import BASE, TAGS, table, tagged


@pytest.mark.parametrize(
    "cell",
    [
        "[np.str_('San Cristóbal'), np.str_('cerro')]",
        "[Row(tag='San Cristóbal'), Row(tag='cerro')]",
        "[b'cerro', 'San Cristóbal']",
        "ArrayBuffer(San Cristóbal, cerro)",
        "cerro, San Cristóbal #cerro",
        "San Cristóbal\u3001cerro",
        "San Cristóbal\uff1bcerro",
        "San Cristóbal \u2022 cerro",
        "#San Cristóbal, #cerro",
        "\uff03SanCristóbal\uff03cerro",
        "[u'San Crist\\xf3bal', u'cerro']",
        "[u'San Crist\\xf3bal' u'cerro']",
        "('San Cristóbal', 'cerro')",
        "{'San Cristóbal', 'cerro'}",
        "array(['San Cristóbal', 'cerro'], dtype=object)",
        "ARRAY['San Cristóbal','cerro']",
        "WrappedArray(San Cristóbal, cerro)",
        "[sancristóbal cerro]",
        "[San Cristóbal][cerro]",
        "'San Cristóbal' cerro",
        "San Crist&oacute;bal,cerro",
        'a:2:{i:0;s:14:"San Cristóbal";i:1;s:5:"cerro";}',
        'list("San Cristóbal", NA, "cerro")',
        '"San, Cristóbal", cerro',
        '[{"name": "San Cristóbal"}, {"name": "cerro"}]',
        "{'tag': [{'raw': 'San Cristóbal'}, {'raw': 'cerro'}]}",
    ],
)
def test_a_cell_of_tags_as_it_is_written(read, cell):
    assert read(tagged(cell))[0].photo.tags == TAGS


def test_no_tags_in_their_many_spellings(read):
    cells = ["[]", "{}", "set()", "character(0)", "list()", "c()", "NULL", "<NA>", "nan", "None"]
    assert [event.photo for event in read(tagged(*cells))] == [None] * len(cells)


def test_a_cell_with_another_mark_than_the_rest_is_not_glued(read):
    assert read(tagged("a,b", "c,d", "San Cristóbal; cerro"))[-1].photo.tags == TAGS
    assert read(tagged(*["a b"] * 4, "sancristóbal cerro, cerro"))[-1].photo.tags == TAGS


def test_a_species_is_one_tag(read):
    (event,) = read(tagged("Vultur gryphus Linnaeus, 1758", name="scientificName"))
    assert event.photo.tags == ("vulturgryphuslinnaeus1758",)


def test_tags_in_numbered_columns(read):
    row = BASE | {"lat": 1, "lon": 2, "Tag 1": "San Cristóbal", "Tag 2": "cerro", "Tag 3": "NA"}
    assert read(table(row))[0].photo.tags == TAGS


def test_words_with_capitals_are_tags_where_some_cells_have_many(read):
    events = read(tagged("Paris Seine", "Lyon Rhone Night", "Nice Sea Sun Sand Sky Boat"))
    assert events[0].photo.tags == ("paris", "seine")


def test_r_writes_a_list_of_one_tag_as_plain_text(read):
    assert read(tagged("half dome", 'c("a", "b")'))[0].photo.tags == ("halfdome",)
