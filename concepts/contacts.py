"""Telling e-mail addresses and phone numbers from other text, by how they are typed.

A tag that is wrongly dropped costs little, and a number that is wrongly published cannot be taken
back. So a long run of digits is a phone number unless it reads as something else.
"""

import re

_DOT = r"(?:[.\u3002]| ?[(\[]dot[)\]] ?)"
_DOMAIN = rf"(?:[\w-]{{1,63}}{_DOT}){{1,8}}"
_ADDRESS = re.compile(
    r"mailto:\S"
    rf"|[\w\"+-](?:@| ?[(\[]at[)\]] ?){_DOMAIN}[^\W\d_]{{2}}"
    rf"|\w ?@ ?{_DOMAIN}(?:com|net|org)\b"  # with spaces, only these tell it from "me @ st.ives"
)

_GAP = r"[\s./()\u2010-\u2015\u2212\u30fc-]{1,3}"
_ANNOUNCED = re.compile(
    r"(?:\+|(?<![a-z])(?:tel|telephone|phone|mobile|fax|call|sms|whatsapp)\W{0,3})[ (]{0,2}"
    rf"(?P<digits>\d(?:(?:{_GAP})?\d){{6,}})"
)
# Only the first group may be one digit, as in 1-800-555-0199. Lenses have more: 18-200 3.5-5.6.
_RUN = re.compile(rf"(?<![a-z\d])\d+(?:{_GAP}\d{{2,}})*")
_FOUR_PAIRS = re.compile(r"\d\d([ .-])\d\d\1\d\d\1\d\d")
_LEAST_DIGITS, _MOST_DIGITS = 9, 15

_YEAR, _MONTH, _DAY = r"(?:1\d|20)\d\d", r"(?:0?[1-9]|1[0-2])", r"(?:0?[1-9]|[12]\d|3[01])"
_HOUR = r"(?:[01]\d|2[0-3])"
_DATE = (
    rf"(?:{_YEAR}{_GAP}{_MONTH}{_GAP}{_DAY}|{_DAY}{_GAP}{_DAY}{_GAP}{_YEAR}"
    r"|(?:19|20)\d\d[01]\d[0-3]\d)"
)
_NO_PHONE = re.compile(
    rf"(?:{_DAY}{_GAP})?{_DATE}(?:{_GAP}(?:{_DATE}|{_HOUR}(?:(?:{_GAP})?[0-5]\d){{0,2}}))?"
    rf"|{_DATE}{_HOUR}(?:[0-5]\d){{1,2}}"  # 201203151830
    rf"|{_YEAR}(?:{_GAP}{_YEAR})+"
    r"|[1-9]\d{4}-\d{4}"  # a ZIP+4 code
    rf"|[1-9]\d{{0,2}}\.\d{{4,}}(?:{_GAP}\d{{1,3}}\.\d{{4,}})?"  # a decimal, or coordinates
)
_CLUE = re.compile(r"[\d@:(\[]")


def holds_contact(text: str) -> bool:
    """`text` has been through NFKC and case folding, so full-width forms are plain by now."""
    return bool(_CLUE.search(text)) and (bool(_ADDRESS.search(text)) or _holds_phone_number(text))


def _holds_phone_number(text: str) -> bool:
    if any(not _NO_PHONE.fullmatch(found["digits"]) for found in _ANNOUNCED.finditer(text)):
        return True
    for run in _RUN.findall(text):
        digits = sum(map(str.isdecimal, run))
        is_serial = digits == len(run) > _MOST_DIGITS
        is_long_enough = digits >= _LEAST_DIGITS or _FOUR_PAIRS.fullmatch(run)
        if is_long_enough and not is_serial and not _NO_PHONE.fullmatch(run):
            return True
    return False
