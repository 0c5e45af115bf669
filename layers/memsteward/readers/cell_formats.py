"""A spreadsheet value as its cell's format shows it, so that 15% does not read 0.15. Dates are always ISO 8601."""

import re
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal

# Quoted text, a bracket, an escape, padding or filling, the word General, or any one character.
_TOKEN = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].|General|.', re.IGNORECASE | re.DOTALL)
_DIGITS = ("0", "#", "?")
# Excel rounds halves away from zero. The precision holds any float.
_ROUNDING = Context(prec=400, rounding=ROUND_HALF_UP)


def shown_value(value: object, number_format: str) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return _number(value, number_format)
    if isinstance(value, datetime):
        codes = "".join(token for token in _TOKEN.findall(number_format.lower()) if len(token) == 1)
        if "h" in codes and value.time() != time():
            return f"{value.date()} {shown_value(value.time(), number_format)}"
        return value.date().isoformat()[: 7 if "y" in codes and "d" not in codes else 10]
    if isinstance(value, time):
        return value.isoformat("seconds" if value.second else "minutes")
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
        return f"{'-' if value.days < 0 else ''}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return value.isoformat() if isinstance(value, date) else str(value)


def _literal(token: str) -> str:
    if token.startswith("[$"):
        return token[2:-1].partition("-")[0]
    if token[0] in "[_*@":
        return ""
    return token.strip('"') if token[0] == '"' else token.removeprefix("\\")


def _number(value: float, number_format: str) -> str:
    # Excel keeps fifteen digits.
    exact = Decimal(f"{value:.15g}")
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(number_format):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    has_own_section = value < 0 and len(sections) > 1
    tokens = sections[1 if has_own_section else 0]
    if "General" in tokens:
        return "".join(f"{exact:f}" if token == "General" else _literal(token) for token in sections[0]) or f"{exact:f}"
    places = [place for place, token in enumerate(tokens) if token in _DIGITS]
    # Conditions, fractions and exponents change only how the same number is spelt.
    if not places or re.search(r"\[[<>=]|[Ee][-+]|[?#0]/[?#\d]", number_format):
        return f"{exact:f}"
    first = places[0] - (tokens[places[0] - 1 : places[0]] == ["."])
    before, pattern, after = tokens[:first], tokens[first : places[-1] + 1], tokens[places[-1] + 1 :]
    scale = 2 * tokens.count("%")
    # Each comma after the digits divides by a thousand.
    while after[:1] == [","]:
        scale, after = scale - 3, after[1:]
    prefix, suffix = ("".join(map(_literal, part)) for part in (before, after))
    # A negative number that is marked only by its colour still needs a sign.
    is_marked = has_own_section and re.search("[-(\u2212]|CR|DR", prefix + suffix)
    sign = "-" if value < 0 and not is_marked else ""
    return f"{sign}{prefix}{_digits(abs(exact).scaleb(scale), pattern)}{suffix}".strip()


def _digits(number: Decimal, pattern: list[str]) -> str:
    point = pattern.index(".") if "." in pattern else len(pattern)
    whole_pattern, decimals = pattern[:point], [token for token in pattern[point:] if token in _DIGITS]
    rounded = number.quantize(Decimal(1).scaleb(-len(decimals)), context=_ROUNDING)
    whole, _, fraction = format(rounded, ",f" if "," in whole_pattern else "f").partition(".")
    whole, fraction = whole.zfill(whole_pattern.count("0")), fraction.rstrip("0").ljust(decimals.count("0"), "0")
    if "," not in whole_pattern:
        # Telephone numbers and the like have text between their digits.
        digits, shown = list(whole), []
        for token in reversed(whole_pattern):
            if token not in _DIGITS:
                shown.append(_literal(token))
            elif digits:
                shown.append(digits.pop())
        whole = "".join([*digits, *reversed(shown)])
    return f"{whole}.{fraction}" if fraction else whole
