"""Tags that name a flood."""

import re

from ...concepts.tags import normalize_tag

# These count inside a longer tag too, as in #yycflood and #hochwasser2021.
_STEMS = """
    flood inondation inondé inondazion alluvion allagament esondazion inundaci inundaç inundat
    inundați inundad enchente alagamento hochwasser überschwemm ueberschwemm überflut sturzflut
    flutkatastrophe overstroming hoogwater wateroverlast översvämning oversvømmelse powódź powodz
    povodeň povodně povodne poplav árvíz tulva πλημμύρ πλημμυρ наводнен паводок повінь selfelaketi
    banjir lũlụt ngậplụt mafuriko فيضان سیلاب बाढ़ বন্যা น้ำท่วม 洪水 水害 水灾 水災 洪涝
    淹水 冠水 浸水 홍수 침수
"""
# These are parts of other words, as in #motleycrue and #bahamas. Only a year may follow.
_WORDS = "crue crues flut riada riadas cheias flom baha acquaalta highwater"
_OTHER_MEANINGS = re.compile(r"flood(light|lit|gate|plain)")


def _any_of(words: str) -> str:
    return "|".join(map(normalize_tag, words.split()))


_FLOOD = re.compile(rf"{_any_of(_STEMS)}|^({_any_of(_WORDS)})\d*$")


def is_flood_word(tag: str) -> bool:
    return _FLOOD.search(_OTHER_MEANINGS.sub(" ", tag)) is not None
