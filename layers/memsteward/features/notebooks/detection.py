"""What does not belong in a notebook: copies of code, which go stale, and personal data, which outlives erasure.

Both are found by shape. Names and street addresses have none, so they are not found.
"""

import re
from collections.abc import Callable

from memsteward.domain.spoken_secrets import passes_luhn
from memsteward.text.normal_form import normalised

_CODE_LINES = 3
_BLOCK = (
    r"(?m)^[ \t>]*(?:```|~~~)[^\n`]*\n\s*\S"
    r"|```[^`]*\n[^`]*```"
    r"|^@@ -\d+(?:,\d+)? \+\d+(?:,\d+)? @@"
    r"|^Traceback \(most recent call last\):\n"
)
_CODE_LINE = "|".join(
    [
        r".*[{}]\)?[;,]?",
        r".*[)\]\"'];",
        r"(?:async )?(?:def|class|func|fn|function) \w+.*[:{]",
        r"(?:if|elif|for|while|with|try|else|except)\b.*:",
        r"import [\w.]+(?: as \w+)?;?|from [\w.]+ import .+|#include .+",
        r"(?:(?:const|let|var) )?[\w.\[\]]+ [-+:]?= .+",
        r"(?:await )?[\w.]+\(.*\)",
        r"(?:return|raise|throw|yield)(?: \S+| .*[-+*(\[].*)?",
        r"</?\w+[^<>]*>(?:.*>)?",
        r"(?:SELECT|FROM|WHERE|JOIN|GROUP BY|ORDER BY|INSERT INTO) .+",
    ]
)

# A login (`git@host:repo`, `ssh deploy@host`), a pin (`pkg@1.2.x`) or a file (`logo@2x.png`) is nobody's mailbox.
_EMAIL = r"(?<![\w.+%-])(?P<name>[\w.+%-]{1,64})@(?P<host>(?:[\w-]{1,63}\.){1,8}[^\W\d_]{2,24})(?![\w-]|\.\w|:[\w/~])"
_LOGIN_BEFORE = r"(?:://|\b(?:ssh|scp|sftp|rsync|mosh) (?:-\w+ (?:[^\s-]\S* )?)*)$"
_NOT_A_MAIL_HOST = r"(?i:v?\d+(?:\.\d+)+\b.*|\dx\.\w+|.*\.(?:service|timer|socket|gserviceaccount\.com))"

_ALONE = r"(?<![\w.+/#:=-])(?:{})(?!\w|[./:-]\d|-\w)"
_PHONE = r"\+[1-9](?:[ .()-]{0,2}\d){8,14}"
_NORTH_AMERICAN_PHONE = r"(?:1[ -])?(?:\([2-9]\d\d\) ?\d{3}[ .-]|[2-9]\d\d-\d{3}-|[2-9]\d\d\.\d{3}\.)\d{4}"
_NATIONAL_PHONE = r"(?<!\d )\(?0[1-9]\d{0,3}\)?(?:(?:[ -]\d{3,4}){2}| \d{6,8}|(?:[ .]\d\d){4})"
_NAMED_PHONE = r"(?i:\b(?:(?:tele)?phone|tel|mobile|whatsapp)(?: number)?(?: is)?)[:. ]{1,3}\+?(?:[ ()-]{0,2}\d){9,15}"
_CARD = r"(?:4\d{3}|5[1-5]\d\d|6011)(?:[ -]?\d{4}){3}|3[47]\d\d[ -]?\d{6}[ -]?\d{5}"
_IBAN = r"[A-Z]{2}\d\d(?: ?[A-Z0-9]{4}){3,7}(?: ?[A-Z0-9]{1,3})?"
_SOCIAL_SECURITY = r"(?!000|666|9)\d{3}-(?!00)\d\d-(?!0000)\d{4}"


def has_code(text: str) -> bool:
    text = text.replace("\r\n", "\n")
    lines = (line.strip() for line in text.split("\n"))
    code = [line for line in lines if not line.startswith(("- ", "* ")) and re.fullmatch(_CODE_LINE, line)]
    return len(code) >= _CODE_LINES or bool(re.search(_BLOCK, text))


def _is_mailbox(match: re.Match[str]) -> bool:
    before = match.string[max(0, match.start() - 80) : match.start()]
    return not (
        match["name"] == "git"
        or re.fullmatch(_NOT_A_MAIL_HOST, match["host"])
        or re.search(_LOGIN_BEFORE, before.rpartition("\n")[2])
    )


def _is_not_a_date(match: re.Match[str]) -> bool:
    return not re.search(r"\d{4}-\d\d-\d\d", match[0])


def _passes_mod_97(match: re.Match[str]) -> bool:
    compact = match[0].replace(" ", "")
    return int("".join(str(int(character, 36)) for character in compact[4:] + compact[:4])) % 97 == 1


_PERSONAL: list[tuple[str, str, Callable[[re.Match[str]], bool]]] = [
    ("an e-mail address", _EMAIL, _is_mailbox),
    ("a phone number", _ALONE.format(f"{_PHONE}|{_NORTH_AMERICAN_PHONE}|{_NATIONAL_PHONE}"), _is_not_a_date),
    ("a phone number", _NAMED_PHONE, _is_not_a_date),
    ("a payment card number", _ALONE.format(_CARD), lambda match: passes_luhn(match[0])),
    ("a bank account number", _ALONE.format(_IBAN), _passes_mod_97),
    ("a social security number", _ALONE.format(_SOCIAL_SECURITY), bool),
]


def find_personal_data(text: str) -> list[str]:
    """The kinds of personal data in a text."""
    # Scripts without spaces put a number right against a word, and may write it in full-width digits.
    spaced = re.sub(r"[\u2e80-\ud7af]", " ", normalised(text))
    kinds = [kind for kind, shape, confirms in _PERSONAL if any(map(confirms, re.finditer(shape, spaced)))]
    return list(dict.fromkeys(kinds))
