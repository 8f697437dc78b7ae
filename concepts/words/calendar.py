"""Tags that only say what date it is, in the languages of the lexicon."""

import re

from .lexicon import fold

_WORDS = """
    january february march april may june july august september october november december
    jan feb mar apr jun jul aug sep sept oct nov dec spring summer fall autumn winter
    monday tuesday wednesday thursday friday saturday sunday weekend
    janvier fevrier mars avril mai juin juillet aout septembre octobre novembre decembre
    printemps ete automne hiver lundi mardi mercredi jeudi vendredi samedi dimanche
    januar februar marz juni juli oktober dezember fruhling sommer herbst
    enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre
    primavera verano otono invierno
    gennaio febbraio aprile maggio giugno luglio settembre ottobre dicembre estate autunno inverno
    janeiro fevereiro marco maio junho julho setembro outubro novembro dezembro verao outono
    januari februari maart mei augustus lente zomer herfst
"""
_DATE = re.compile(rf"\d*(?:st|nd|rd|th|er)?(?:{'|'.join(_WORDS.split())})\d*|\d+")


def is_of_the_calendar(tag: str) -> bool:
    return bool(_DATE.fullmatch(fold(tag)))
