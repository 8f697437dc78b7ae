"""Words about roads, each with a letter for its class. rules.py matches strings of those letters.

Words are in ASCII and lower case. English comes first, then a little French, German, Spanish,
Portuguese, Italian and Dutch.
"""

import re
from collections.abc import Iterable

from anyascii import anyascii

_CLASSES = {
    # A road, or a part of one.
    "R": """road roads rd rds roadway roadways street streets st highway highways hwy hwys hiway
        freeway freeways fwy motorway expressway interstate interstates parkway pkwy tollway avenue
        ave boulevard blvd lane lanes ramp ramps route routes bridge bridges causeway crossing
        crossings underpass overpass tunnel intersection bypass trail nb sb eb wb northbound
        southbound eastbound westbound
        rue rues autoroute pont strasse strassen autobahn brucke calle calles carretera puente rua
        estrada rodovia strada strade ponte weg straat snelweg""",
    # Closed.
    "C": """closed closes closure closures closing shut shutdown blocked blocking barricaded severed
        collapsed collapses washout washedout washedaway cutoff cutby
        barree fermee ferme coupee coupees gesperrt sperrung cerrada cerrado cortada cortado
        interditada fechada chiusa chiuso interrotta afgesloten""",
    # Under water, which need not mean closed.
    "W": """flooded submerged underwater inundated swamped highwater waterover
        inondee inondees uberflutet uberschwemmt inundada alagada allagata overstroomd""",
    # Open, and open again.
    "O": "open opened opens ouverte offen abierta aberta aperta",
    "A": """reopen reopens reopened reopening
        rouverte freigegeben reabierta reaberta riaperta heropend""",
    # These two need no road beside them.
    "I": """impassable impassible unpassable nonpassable passableonly
        impraticable unpassierbar unbefahrbar intransitable intransitavel impraticabile
        onbegaanbaar""",
    "P": """passable passible drivable driveable
        praticable passierbar befahrbar transitable transitavel percorribile begaanbaar""",
    # Negation.
    "N": "not no never cannot unlikely few pas nicht nao non niet",
    # Not yet so.
    "F": "will when until expected expect expects hope hopes hoping could soon",
    # The sentence only supposes or asks.
    "Q": "if whether which what",
}
OTHER = "."

_CLASS_OF = {word: letter for letter, words in _CLASSES.items() for word in words.split()}
_NUMBERED_ROAD = re.compile(r"\b(?:i|ih|us|sh|fm|sr|nc|hwy|a|m)-?\d{1,4}\b")
_PHRASES = re.compile(
    r"\b(re.open|non.passable|washed (out|away)|cut (off|by)|(high|under) water|water over"
    r"|passable only|to reopen)"
)
"""Each is joined into one word. The last is then in no class, since it has not happened."""
_PARTS_OF_TAGS = sorted((w for w in _CLASS_OF if len(w) > 3 or w in ("not", "hwy")), key=len)[::-1]


def classes_in_sentences(text: str) -> list[str]:
    """A letter for each word of each sentence that is no question."""
    text = re.sub(r"https?://\S+|@\w+", " ", anyascii(text).lower())
    text = _NUMBERED_ROAD.sub("road", text.replace("n't", " not"))
    text = _PHRASES.sub(lambda found: re.sub(r"\W", "", found[0]), text)
    sentences = re.findall(r"[^.!?;\n]+[.!?;\n]*", text)
    return [
        "".join(_classes_of(word) for word in re.findall(r"#?[a-z0-9]+", sentence))
        for sentence in sentences
        if "?" not in sentence
    ]


def classes_in_tags(tags: Iterable[str]) -> list[str]:
    return [_classes_in_tag(anyascii(tag).lower()) for tag in tags]


def _classes_of(word: str) -> str:
    return _classes_in_tag(word[1:]) if word.startswith("#") else _CLASS_OF.get(word, OTHER)


def _classes_in_tag(tag: str) -> str:
    """A tag has lost its spaces. Known words are taken off its end: main|street|closed."""
    letters = ""
    while tag not in _CLASS_OF and (word := next(filter(tag.endswith, _PARTS_OF_TAGS), None)):
        tag, letters = tag.removesuffix(word), _CLASS_OF[word] + letters
    return _CLASS_OF.get(_NUMBERED_ROAD.sub("road", tag), OTHER) + letters
