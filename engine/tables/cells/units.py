"""Units of measure and currencies, as cells and headers name them."""

import re
from typing import NamedTuple

from engine.tables.cells.digit_patterns import group_by_digit_pattern

TIME, LENGTH = "time", "length"


class Unit(NamedTuple):
    symbol: str
    dimension: str
    # The size in the dimension's base unit.
    factor: float


# By dimension, each unit's names (the symbol first) and factor. ^ and ^^ stand for the exponents 2 and 3.
_DEFINITIONS: dict[str, dict[str, float]] = {
    TIME: {"ns": 1e-9, "μs": 1e-6, "ms msec millisecond": 1e-3, "seconds s sec second": 1, "minutes min minute": 60,
        "hours h hr hour": 3600, "days d day": 86_400, "weeks wk week": 604_800, "months mo month": 2_629_800,
        "years y yr year": 31_557_600},
    LENGTH: {"nm": 1e-9, "μm micron": 1e-6, "mm millimetre millimeter": 1e-3, "cm centimetre centimeter": 0.01,
        "m metre meter": 1, "km kilometre kilometer": 1000, "in inch inches": 0.0254, "ft foot feet": 0.3048,
        "yd yard": 0.9144, "mi mile": 1609.344, "nmi": 1852},
    "mass": {"μg mcg microgram": 1e-6, "mg milligram": 1e-3, "g gr gram gramme": 1, "kg kilo kilogram": 1000,
        "t tonne": 1e6, "oz ounce": 28.349523125, "lb pound": 453.59237, "stone st": 6350.29318},
    "volume": {"ml cc cm^^ cm3 millilitre milliliter": 1e-3, "cl": 0.01, "dl": 0.1, "l ltr litre liter": 1, "hl": 100,
        "m³ m^^ m3": 1000},
    # Their sizes in liters differ between countries.
    "kitchen volume": {"tsp teaspoon": 1, "tbsp tablespoon": 3, "cup": 48},
    "liquid volume": {"pint": 1, "quart qt": 2, "gal gallon": 8},
    "area": {"cm² cm^ cm2": 1e-4, "m² m^ m2 sqm": 1, "ha hectare": 1e4, "km² km^ km2 sqkm": 1e6,
        "ft² ft^ ft2 sqft": 0.09290304, "acre": 4046.8564224, "mi² mi^ mi2 sqmi": 2_589_988.110336},
    "data": {"bytes b byte": 1, "kB kilobyte": 1e3, "MB megabyte": 1e6, "GB gigabyte": 1e9, "TB terabyte": 1e12,
        "PB": 1e15, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30, "TiB": 2**40},
    "data rate": {"bps": 1, "kbps kbit/s": 1e3, "Mbps mbit/s": 1e6, "Gbps gbit/s": 1e9},
    "speed": {"km/h kph kmh": 1, "m/s": 3.6, "mph": 1.609344, "knot kn": 1.852},
    "frequency": {"Hz": 1, "kHz": 1e3, "MHz": 1e6, "GHz": 1e9},
    "power": {"milliwatt": 1e-3, "W watt": 1, "kW kilowatt": 1e3, "MW megawatt": 1e6, "GW": 1e9, "hp": 745.69987},
    "energy": {"Wh": 3600, "kWh": 3.6e6, "MWh": 3.6e9, "GWh": 3.6e12, "kJ": 1e3, "MJ": 1e6, "kcal": 4184},
    "pressure": {"Pa": 1, "hPa mbar": 100, "kPa": 1e3, "MPa": 1e6, "bar": 1e5, "psi": 6894.757},
    # A factor cannot convert between these two.
    "Celsius": {"°C": 1},
    "Fahrenheit": {"°F": 1},
}  # fmt: skip
UNITS = {
    name + plural: Unit(names.split()[0], dimension, factor)
    for dimension, units in _DEFINITIONS.items()
    for names, factor in units.items()
    for name in names.lower().split()
    for plural in ("", "s" * (len(name) > 1))
}
SECOND, MINUTE, HOUR = UNITS["s"], UNITS["min"], UNITS["h"]
_TIME_ALIASES = {"m": MINUTE, "'": MINUTE, '"': SECOND, "''": SECOND}
_LENGTH_ALIASES = {"'": UNITS["ft"], '"': UNITS["in"], "''": UNITS["in"]}

_CURRENCY_SIGNS = "$€£¥₩₹₽₺₪฿₫₴₦₱"
_CURRENCY_NAMES = {"usd": "$", "us$": "$", "dollar": "$", "dollars": "$", "eur": "€", "euro": "€", "euros": "€"}
_CURRENCY_NAMES |= {"gbp": "£", "jpy": "¥", "yen": "¥", "krw": "₩", "inr": "₹", "rs": "₹", "rub": "₽"}
_CURRENCY_CODES = "chf|cad|aud|nzd|cny|rmb|hkd|sgd|sek|nok|dkk|pln|czk|huf|brl|mxn|zar|aed|sar|thb|idr|myr|kr|zł|kč"
_CURRENCY_WORDS = "|".join([_CURRENCY_CODES, *filter(str.isalpha, _CURRENCY_NAMES)])
_CURRENCY_WORD = re.compile(rf"(?<![^\W\d])(?:{_CURRENCY_WORDS})(?![^\W\d])")
_CURRENCY_SIGN = re.compile(rf"(?:\b[a-z]{{1,3}}(?=\$))?[{_CURRENCY_SIGNS}]")
_PERIOD = re.compile(r"(?:/ ?| per | an? )([a-z]+)")
_HEADER_UNIT = re.compile(r"[(\[](?:in )?([^()\[\]]+?)\.?[)\]]|(?:^|[ _,])([a-z/^]{2,}[23]?)\.?$|[_ ]([gmsh])$")
_HEADER_UNIT_PAIR = re.compile(r"\b([a-z]+[23^]?)(?=\)? ?[(/] ?([a-z]+[23^]?))")
_HEADER_TIME_UNIT = re.compile(r"(?<![a-z])(?<!per )(hours|hrs|minutes|mins|seconds|secs)(?![a-z])")


def find_unit(name: str, is_time: bool) -> Unit | None:
    """With `is_time`, m and ' are minutes, not meters and feet, and PB is a personal best."""
    if is_time and name == "pb":
        return None
    return (_TIME_ALIASES if is_time else _LENGTH_ALIASES).get(name) or UNITS.get(name.replace(" ", ""))


def find_header_unit(header: str) -> Unit | None:
    """Return the unit in a header such as "Weight (kg)", "size_mb" or "Hours worked"."""
    text = group_by_digit_pattern([header]).texts[0]
    # Under "Height ft (m)" or "Height (ft/m)", a cell's first number is in the first unit.
    for match in _HEADER_UNIT_PAIR.finditer(text):
        first, second = UNITS.get(match[1]), UNITS.get(match[2])
        if first and second and first.dimension == second.dimension != TIME and match[1] != "in":
            return first
    for match in (*_HEADER_UNIT.finditer(text), *_HEADER_TIME_UNIT.finditer(text)):
        name = next(filter(None, match.groups()))
        # "Check in", "Min" and "Year" are labels, and "Cost per kg" is no mass.
        is_label = not match[0].endswith((")", "]")) and name in ("in", "min", "second", "day", "week", "month", "year")
        if not is_label and not text[: match.start() + 1].endswith("per ") and (unit := find_unit(name, False)):
            return unit
    return None


def find_currency(text: str) -> str | None:
    """Return the currency of a lower-case amount, with the period of a rate: "$" or "$ per hours"."""
    text = text[:1] + text[1:].partition("(")[0]
    if not (match := _CURRENCY_WORD.search(text) or _CURRENCY_SIGN.search(text)):
        return None
    currency = _CURRENCY_NAMES.get(match[0], match[0])
    period = UNITS.get(rate[1]) if (rate := _PERIOD.search(text)) else None
    return f"{currency} per {period.symbol}" if period else currency
