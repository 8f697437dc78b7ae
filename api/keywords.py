"""The code below speaks of a command's flags. In Python they are keywords or variables."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from ..concepts.errors import PlacegraphError

_KEYWORDS = {
    "--allow-image-host": "the variable PLACEGRAPH_ALLOW_IMAGE_HOST",
    "--as-of": "as_of=",
    "--column": 'columns={"FIELD": "NAME"}',
    "--data-dir": "data_dir=",
    "--encoding": "encoding=",
    "--model": "model=",
    "--redis-url": "url=",
    "--repeats": "repeats=",
    "--s3-bucket": "the variable PLACEGRAPH_S3_BUCKET",
    "--tag-separator": "tag_separator=",
    "--triton-url": "the variable PLACEGRAPH_TRITON_URL",
    "--user": "user=",
}


def with_keywords(message: str) -> str:
    flags = dict.fromkeys(re.findall(r"--[a-z-]+", message))
    hints = [f"{_KEYWORDS[flag]} for {flag}" for flag in flags if flag in _KEYWORDS]
    return f"{message.rstrip('.')}. In Python, use {', and '.join(hints)}." if hints else message


@contextmanager
def errors_with_keywords() -> Iterator[None]:
    try:
        yield
    except PlacegraphError as error:
        error.args = (with_keywords(str(error)),)
        raise
