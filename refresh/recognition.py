"""The recognition model, learnt again and again, a little in each round."""

from collections.abc import Callable, Iterable, Iterator, Mapping

from msgspec.structs import replace

from ..concepts.blocklist import Blocklist
from ..concepts.graph import Concept
from ..concepts.method import Method
from ..concepts.recognition.learning import Learner
from ..concepts.recognition.model import Model
from .mirror import Mirror
from .passes import Passes


class Recognition:
    def __init__(
        self,
        mirror: Mirror,
        concepts: Mapping[str, Concept],
        method: Method,
        progress: Callable[[], None],
    ) -> None:
        """`concepts` is the draft's own, and changes between the calls."""
        self.model: Model | None = None
        self.passes = Passes(self._one_pass, progress)
        self.passes.is_due = True
        self._learner = Learner(mirror.tables, mirror.photos_of, method)
        self._concepts = concepts
        self._changed: set[str] = set()
        self._checked: tuple[Model | None, frozenset[str]] = None, frozenset()

    def note_changes(self, tags: Iterable[str]) -> None:
        """Any photo may change the model, also one with no concept: it is a user in its square."""
        self._changed.update(tags)
        self.passes.is_due = True

    def hide(self, blocked: Blocklist) -> None:
        """A blocked tag does not wait for the next pass."""
        if self.model and self._checked != (self.model, blocked.entries):
            tags = ["" if tag in blocked else tag for tag in self.model.tags]
            self.model = self.model if tags == self.model.tags else replace(self.model, tags=tags)
            self._checked = self.model, blocked.entries

    def _one_pass(self) -> Iterator[None]:
        changed, self._changed = self._changed, set()
        for model in self._learner.learn(dict(self._concepts), changed):
            if model is None:
                yield
            else:
                self.model = model
