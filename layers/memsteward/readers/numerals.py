"""The numbers of list items, in the styles that Word, PowerPoint and HTML offer."""

_ROMAN_LETTERS = ("m", "cm", "d", "cd", "c", "xc", "l", "xl", "x", "ix", "v", "iv", "i")
_ROMAN_VALUES = (1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1)
_LATIN = "abcdefghijklmnopqrstuvwxyz"
_ALPHABETS = {
    "lowerLetter": _LATIN,
    "upperLetter": _LATIN.upper(),
    "russianLower": "абвгдежзиклмнопрстуфхцчшщыэюя",
    "russianUpper": "АБВГДЕЖЗИКЛМНОПРСТУФХЦЧШЩЫЭЮЯ",
    "ganada": "가나다라마바사아자차카타파하",
    "aiueoFullWidth": "アイウエオカキクケコサシスセソタチツテトナニヌネノ",
}
_CHINESE = ("chineseCounting", "japaneseCounting", "taiwaneseCounting")
_LARGEST = 3999


def numeral(number: int, style: str) -> str | None:
    """`style` is one of Word's names. Gives None for a style that is not known here."""
    if style == "none":
        return ""
    if style in ("decimal", "decimalHalfWidth", "decimalFullWidth") or not 0 < number <= _LARGEST:
        return str(number)
    if alphabet := _ALPHABETS.get(style):
        rounds, place = divmod(number - 1, len(alphabet))
        return alphabet[place] * (rounds + 1)
    if style in ("lowerRoman", "upperRoman"):
        return _roman(number).upper() if style == "upperRoman" else _roman(number)
    if style.removesuffix("Thousand") in _CHINESE and number < 100:
        tens, ones = (" 一二三四五六七八九"[digit].strip() for digit in divmod(number, 10))
        return f"{tens.replace('一', '')}十{ones}" if tens else ones
    if style.startswith("decimalEnclosedCircle") and number <= 20:
        return chr(ord("①") + number - 1)
    suffix = "th" if number % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return {"decimalZero": f"{number:02}", "ordinal": f"{number}{suffix}"}.get(style)


def _roman(number: int) -> str:
    letters = ""
    for symbol, value in zip(_ROMAN_LETTERS, _ROMAN_VALUES, strict=True):
        times, number = divmod(number, value)
        letters += symbol * times
    return letters
