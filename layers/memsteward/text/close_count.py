"""A count of tokens that is close to what tokenizers with 130,000 to 200,000 entries give, and needs no vocabulary.

docs/languages.md gives the estimate divided by the real count, from the lowest to the highest among o200k, Llama 4
and Tekken. Its row for Russian also covers Ukrainian and Persian, and that for Hindi, Bengali. For other text:

    Text                                         cautious     close
    Python, JSON                                 1.8 to 2.0   1.0 to 1.2
    UUIDs, base64                                1.1 to 1.5   0.9 to 1.3
    Twelve other languages in Latin script       1.1 to 1.6   1.0 to 1.4
    Vietnamese                                   2.3 to 2.6   1.2 to 1.3
    Armenian, Khmer                              0.8 to 3.5   0.8 to 3.5

A row covers up to 25 samples of 1,000 characters for each kind of text, apart from those that the costs were fitted to.
They come from the recall benchmark's data, this project's code, random strings and translated program messages. A
single sample varies more.
"""

import math
import re

# What each match costs. They were fitted to o200k, Llama 4 and Mistral's Tekken, and then raised by about a tenth.
_COSTS = [
    (re.compile(pattern), cost)
    for pattern, cost in (
        (r"[A-Z]+[a-z]*|[a-z]+", 0.7),
        (r"[A-Z]", 0.35),
        (r"(?<=[a-z]{4})[a-z]", 0.33),
        # Signs of a word that is not common English, and so is cut into more pieces.
        (r"[aiou](?![a-z])", 0.15),
        (r"[jkqxz]", 1.3),
        (r"(?<=[A-Za-z]{16})[A-Za-z]", 0.2),
        (r"[0-9]+", 1.5),
        (r"[0-9]", 0.4),
        (r"[!-/:-@\[-`{-~]", 0.55),
        (r"[ \t\n]{2,16}|[\t\n]", 0.8),
    )
]
# For each character: accented Latin; Greek, Cyrillic, Hebrew and Arabic; Indic scripts, Thai and Georgian; kana;
# Hangul; and Han with punctuation.
_SCRIPT_COSTS = [
    ("\xc0-\u036f\u1e00-\u1eff", 0.25),
    ("\u0370-\u052f\u0590-\u06ff", 0.4),
    ("\u0900-\u0aff\u0b80-\u0d7f\u0e00-\u0e7f\u10a0-\u10ff", 0.5),
    ("\u3040-\u30ff", 0.6),
    ("\uac00-\ud7af", 0.75),
    ("\u4e00-\u9fff\u3000-\u303f\uff00-\uffef\u2010-\u2027", 1.0),
]
_PRINTABLE = re.compile(r"[ -~\t\n]+")


def close_count(text: str) -> int:
    tokens = sum(cost * len(pattern.findall(text)) for pattern, cost in _COSTS)
    rest = _PRINTABLE.sub("", text)
    for characters, cost in _SCRIPT_COSTS:
        if not rest:
            break
        others = re.sub(f"[{characters}]+", "", rest)
        tokens += cost * (len(rest) - len(others))
        rest = others
    # Any other character may be spelt out in bytes, of which the first two often share a token.
    wide = len(rest.encode(errors="surrogatepass")) - len(rest)
    return math.ceil(tokens + max(wide, len(rest)))
