"""From an upload's photo and words to a verdict, in the paper's two stages: is it evidence about
a road, and if so can that road be passed?"""

from collections.abc import Sequence

from msgspec.structs import replace
from PIL.Image import Image
from scipy.special import expit

from ..concepts.errors import PlacegraphError
from .learnt import Learnt, Method, Svm
from .photos.boxes import by_shapes
from .photos.networks import ENCODER, Networks, Vectors
from .photos.scenes import Scenes
from .verdict import Verdict
from .words.rules import judge_words

# Log-odds for each unit of a margin, fitted on the benchmark's tuning half. That of an SVM alone
# is a guess, and moves no answer.
_PHRASES_ALONE, _SVM_ALONE = 1.9, 2.4
_PHRASES_BESIDE_SVM, _SVM_BESIDE_PHRASES = 1.1, 1.7

_NOTHING_SAID = Verdict(None, 0.75, "there is no photo to judge, and no words about a road")


class Judge:
    def __init__(
        self, networks: Networks, learnt: Learnt | None = None, method: Method | None = None
    ) -> None:
        """The method is by default the one that it was learnt for."""
        self._networks, self._learnt = networks, learnt
        self._method = method or (learnt.method if learnt else Method.DEFAULT)
        if learnt and learnt.encoder != ENCODER:
            raise PlacegraphError(
                f"Roads were learnt with {learnt.encoder}, and this release uses {ENCODER}. "
                "Run `placegraph roads learn` again, or `placegraph roads forget`."
            )
        if self._method is Method.CROPS and not (learnt and learnt.cars):
            raise PlacegraphError(
                "No classifier of cars is learnt. Run `placegraph roads learn --method crops`."
            )
        self._scenes = None if self._method is Method.TEXT else Scenes(networks)

    def __call__(self, picture: Image | None, tags: Sequence[str] = (), text: str = "") -> Verdict:
        seen = self._look(picture, self._scenes) if picture and self._scenes else None
        reads = self._method in (Method.DEFAULT, Method.TEXT) or picture is None
        return _together(seen, judge_words(tags, text) if reads else None)

    def _look(self, picture: Image, scenes: Scenes) -> Verdict:
        photo, learnt = self._networks.embed(picture), self._learnt
        scene = scenes.of(photo)
        evidence = self._chance(scene.evidence, learnt.evidence if learnt else None, photo)
        if evidence < 0.5:
            return Verdict(None, 1 - evidence, "the photo shows no road to judge")
        chance = self._chance(scene.passable, learnt.passable if learnt else None, photo)
        likeness = scene.if_passable if chance > 0.5 else scene.if_blocked
        verdict = self._by_objects(picture) or _of_chance(chance, f"the photo is like {likeness}")
        return replace(
            verdict, probability=evidence * verdict.probability, is_of_flood=scene.shows_flood
        )

    def _chance(self, by_phrases: float, svm: Svm | None, photo: Vectors) -> float:
        """The phrases keep an SVM from straying on photos unlike those that it learnt from."""
        if svm is None:
            odds = _PHRASES_ALONE * by_phrases
        elif self._method is Method.DEFAULT:
            odds = _PHRASES_BESIDE_SVM * by_phrases + _SVM_BESIDE_PHRASES * svm.margin(photo)
        else:
            odds = _SVM_ALONE * svm.margin(photo)
        return float(expit(odds))

    def _by_objects(self, picture: Image) -> Verdict | None:
        """The filter that the paper's runs 3 and 4 put before the second stage."""
        if self._method is Method.BOXES:
            return by_shapes(self._networks.detect(picture))
        svm = self._learnt.cars if self._learnt and self._method is Method.CROPS else None
        if svm and (cars := self._networks.embed_cars(picture)) is not None:
            chance = float(expit(_SVM_ALONE * svm.margin(cars)))
            return _of_chance(
                chance, f"the cars look {'free to move' if chance > 0.5 else 'stuck'}"
            )
        return None


def _of_chance(of_passable: float, grounds: str) -> Verdict:
    return Verdict(of_passable > 0.5, max(of_passable, 1 - of_passable), grounds)


def _together(seen: Verdict | None, said: Verdict | None) -> Verdict:
    """A road that looks clear may be shut further on, so stated words are never outvoted."""
    if said and not (seen and seen.evidence):
        return replace(said, is_of_flood=True)
    if not (seen and said and said.is_sure):
        return seen or _NOTHING_SAID
    if seen.passable != said.passable:
        return Verdict(False, 0.5, f"{seen.grounds}, but {said.grounds}", is_of_flood=True)
    probability = max(seen.probability, said.probability)
    return Verdict(seen.passable, probability, f"{seen.grounds}, and {said.grounds}", True)
