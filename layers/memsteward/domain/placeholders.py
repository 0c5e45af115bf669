"""Telling a credential from what documentation and templates write in its place."""

import re

# Words that say that a value stands for a secret, or describes one.
_TELLING = (
    "your|here|example|sample|placeholder|dummy|fake|changeme|change|replace|insert|enter|todo|redacted|omitted"
    "|minimum|maximum|least|characters|chars|digits|required|hashed|encrypted|encoded|stored|vault"
)
_FILLERS = "api|key|token|secret|password|pass|access|auth|client|goes|this|with|the|me|my|own|value"
_TELLING_WORD = re.compile(_TELLING)
_RUN_TOGETHER = re.compile(rf"(?:{_TELLING}|{_FILLERS})++\d*")
# Letters with a number at one end at most, as in "sha256" and "1password". Random text mixes them.
_WORD = re.compile(r"\d{0,3}(?:[A-Z]?[a-z]{1,15}|[A-Z]{1,15})\d{0,4}|\d{1,10}")
_BLANKED_OUT = re.compile(r"[^*]{0,24}?(?:[xX*][-_]?){8,}+\d{0,4}")
_VARIABLE = re.compile(r"[$%]?(?:[A-Z][A-Z0-9]{0,15}_)*(?:KEY|TOKEN|SECRET|PASSWORD|PASS)(?:_[A-Z0-9]{1,10})*%?")
_LONGEST = 200


def is_placeholder(value: str) -> bool:
    if len(value) > _LONGEST:
        return False
    if _BLANKED_OUT.fullmatch(value) or _VARIABLE.fullmatch(value):
        return True
    if _RUN_TOGETHER.fullmatch(value.lower()):
        return bool(_TELLING_WORD.search(value.lower()))
    words = re.split("[-_]+", value.strip("-_!*"))
    return all(map(_WORD.fullmatch, words)) and any(_TELLING_WORD.fullmatch(word.lower()) for word in words)
