"""Running a model on images, with the PLACEGRAPH_* variables for fetching them and for Triton."""

import asyncio
import base64
import os
import threading
import weakref
from collections.abc import Coroutine
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any, TypeVar

from ..cli.images import chosen_model, opened_pipeline
from ..cli.photo import image_named
from ..cli.settings import Group, Settings, found_settings
from ..concepts.events import INLINE, Image, Photo, Upload
from ..concepts.recognition.recognizer import Question
from ..streams.images.queries import BadPhoto, complete
from ..streams.images.unstored import classified
from .report import FailedImage, Report

T = TypeVar("T")


class Classifier:
    """Its event loop has a thread of its own, since a notebook's is in use."""

    def __init__(self, settings: Settings, stored: str | None, top_categories: int) -> None:
        self.terms = settings, stored, top_categories
        self.model = chosen_model(settings, stored)
        self._loop, stack = asyncio.new_event_loop(), AsyncExitStack()
        threading.Thread(target=_serve, args=[self._loop, stack], daemon=True).start()
        weakref.finalize(self, self._loop.call_soon_threadsafe, self._loop.stop).atexit = False
        opening = opened_pipeline(settings, top_categories, self.model)
        self._pipeline = self._run(stack.enter_async_context(opening))

    def photos_of(self, uploads: list[Upload], report: Report) -> list[Photo]:
        def on_tried(upload: Upload, error: BadPhoto | None) -> None:
            if error:
                report.failed_images.append(FailedImage(upload.user, upload.id, str(error)))

        return self._run(classified(self._pipeline, uploads, on_tried))

    def with_photo(self, question: Question, photo: str | os.PathLike[str] | bytes) -> Question:
        if isinstance(photo, bytes):
            image = Image(INLINE, base64.b64encode(photo).decode())
        else:
            name = os.fspath(photo)
            image = image_named(str(Path(name).expanduser()) if name.startswith("~") else name)
        return self._run(complete(self._pipeline, question, image))

    def _run(self, work: Coroutine[Any, Any, T]) -> T:
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            return future.result()
        finally:
            future.cancel()  # after Ctrl-C


_last: Classifier | None = None


def classifier(asked: str | None, stored: str | None, top_categories: int) -> Classifier:
    """The last one is kept, with its model loaded, until another is needed."""
    global _last
    settings = found_settings(Group.MODEL, Group.IMAGES, follow_up=False, model=asked)
    if _last is None or _last.terms != (settings, stored, top_categories):
        _last = Classifier(settings, stored, top_categories)
    return _last


def _serve(loop: asyncio.AbstractEventLoop, stack: AsyncExitStack) -> None:
    with asyncio.Runner(loop_factory=lambda: loop) as runner:
        loop.run_forever()
        runner.run(stack.aclose())
