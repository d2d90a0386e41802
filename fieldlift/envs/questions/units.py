"""Recognise common units, so that 5 km is 5 kilometres, and is not 5 miles. None is ever converted."""

import re

from fieldlift.envs.questions.numbers import numbers_in

# Each row holds the spellings of one unit. A plural's final s is left out.
TABLE = """
nm nanometer nanometre; mm millimeter millimetre; cm centimeter centimetre; m meter metre
km kilometer kilometre; inch inche; ft foot feet; yd yard; mi mile; mph; acre; hectare
mg milligram; g gram; kg kilogram; lb pound; oz ounce; ton tonne
ml milliliter millilitre; l liter litre; gal gallon; cup
ms millisecond; s sec second; min minute; h hr hour; day; wk week; month; yr year
deg degree circ; rad radian; c celsius; f fahrenheit; kelvin
dollar usd; cent; pence; euro eur; yen; rupee
newton; joule; kj kilojoule; watt; kw kilowatt; volt; hz hertz; mol mole; unit
am; pm; bc bce; ad ce; 2 sq square; 3 cubic
"""
UNITS = {word: row.split()[0] for row in re.split("[;\n]", TABLE.strip()) for word in row.split()}
# One letter may be a variable, so only these longer names show that a number has a unit.
UNIT_WORD = "(?:{})s?".format("|".join(word for word in UNITS if len(word) > 1))
SIGNS = {
    "$": "dollar", "\u00a2": "cent", "\u00a3": "pound", "\u20ac": "euro", "\u00a5": "yen", "\u20b9": "rupee",
    "%": "percent",
}  # fmt: skip
SIGN_OR_NAME = re.compile(rf"([{''.join(SIGNS)}])|\d\W*({'|'.join(SIGNS.values())}|pence)s?\b", re.IGNORECASE)
MATHS_MODE = re.compile(r"(?<!\\)\$+([^$]*(?:\\\$[^$]*)*)(?<![\\ ])\$+")


def signs_differ(one: str, other: str) -> bool:
    """Whether both texts give one number, as a currency or a percentage, and not as the same one."""
    first, second = map(_signs_of, (one, other))
    return bool(first and second) and first.isdisjoint(second)


def _signs_of(text: str) -> set[str]:
    if len(numbers_in(text)) != 1:
        return set()
    found = SIGN_OR_NAME.findall(MATHS_MODE.sub(r"\1", text))
    return {SIGNS.get(sign) or name.lower() for sign, name in found}


def units_of(text: str) -> frozenset[str]:
    """Return the units that a text names, each by one spelling."""
    words = re.findall(r"[a-z]+|\d", text.lower().replace(".", "").replace("mph", "mi h"))
    found = {UNITS.get(word) or UNITS.get(word.removesuffix("s")) for word in words}
    return frozenset(unit for unit in found if unit)
