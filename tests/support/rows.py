"""Rows of uploads, written as CSV or JSON Lines."""

import csv
import io
import json

SANTIAGO = (-33.4425, -70.655)
TAGS = ("cerro", "sancristóbal")
BASE = {"id": 1, "user": "ana"}


def table(*rows, delimiter=","):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), delimiter=delimiter)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def tagged(*cells, name="tags"):
    return table(
        *({"id": n, "user": "a", "lat": 1, "lon": 2, name: c} for n, c in enumerate(cells))
    )
