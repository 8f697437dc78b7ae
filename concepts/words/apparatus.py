"""Tags that say how or when a photo was made and shared, and nothing of what is in it."""

import re

_YEAR = r"(?:19|20)\d\d"
_MONTHS = (
    "january february march april may june july august september october november december "
    "jan feb mar apr jun jul aug sep sept oct nov dec spring summer fall autumn winter"
).replace(" ", "|")
_DATE = re.compile(
    rf"{_YEAR}(?:\d\d){{0,2}}|\d{{1,4}}{_YEAR}|(?:{_MONTHS})\d{{2,6}}|\d\d?(?:{_MONTHS})\d+"
)

_MAKERS = (
    "canon nikon nikkor sony pentax olympus panasonic lumix leica fujifilm fujinon kodak minolta "
    "sigma tamron tokina zeiss samyang rokinon voigtlander ricoh hasselblad mamiya bronica holga "
    "polaroid samsung huawei gopro dji ilford eos powershot coolpix cybershot finepix"
).replace(" ", "|")
_CAMERA = re.compile(
    rf"(?:{_MAKERS}|fuji|apple|galaxy|pixel|alpha|rebel|portra|velvia|provia|ektar)[a-z]{{0,14}}\d.*"
    rf"|(?:{_MAKERS})(?:{_MAKERS}|digital|camera|lens|dslr|alpha|rebel\w*|omd|pen|xt|xti|xsi)*"
    r"|i(?:phone|pad|pod).*|.*\d\d+mm.*|iso\d+|f\d\d|d\d{2,4}[xsh]?|\d{1,4}d(?:m(?:ar)?k\w+)?"
    r"|(?:dsc|img|dmc|ilce|nex)[a-z]{0,2}\d.*|d?slr|hdri?|raw|jpe?g|cameraphone|xpro(?:cess)?"
)
_APP = re.compile(
    r".*(?:flickr|instagram|hipstamatic|vsco|snapseed|photomatix|photoshop|lightroom).*"
    r"|insta(?:good|daily|mood|pic|photo|travel|like|cool)|igers.*|picasa|foursquare|squareformat"
    r"|(?:photo|pic|best)oftheday|geotag(?:ged)?|nofilter|uploaded.*|.*allrightsreserved|copyright.*"
    r"|abigfave|anawesomeshot|aplusphoto|supershot|.*(?:photoaward|photographer\w*award).*|explored"
)


def apparatus(tag: str) -> str | None:
    """What sort of such tag it is, if it is one."""
    sorts = (("a date", _DATE), ("a camera or its settings", _CAMERA), ("an app or a site", _APP))
    return next((sort for sort, pattern in sorts if pattern.fullmatch(tag)), None)


def is_app(tag: str) -> bool:
    return bool(_APP.fullmatch(tag))
