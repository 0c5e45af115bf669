"""Reading what a language model answers: its reasoning, its JSON, and the ways in which it stops short."""

import json
import re
from typing import Any

from memsteward.errors import UnavailableError
from memsteward.text.close_count import close_count

_TAG = "(?:think|thinking|reasoning)"
_REASONING = re.compile(rf"<({_TAG})>.*?</\1>\s*", re.DOTALL | re.IGNORECASE)
_OPENS_REASONING = re.compile(rf"<{_TAG}>", re.IGNORECASE)
# Some chat templates put the opening tag in the prompt, so the answer holds only the closing one.
_ENDS_REASONING = re.compile(rf"</{_TAG}>(?=\s*\n|[\[{{]|$)", re.IGNORECASE)
_OPENS_JSON = re.compile(r'\{\s*"|\[\s*[{\]]')
_DECODER = json.JSONDecoder(strict=False)
# More than any answer that was asked for. It bounds the search for JSON, which may start over at each bracket.
_MOST_STARTS = 500
_TOO_LONG = re.compile(
    r"context[ _-]?(?:length|size|window|limit)|too (?:long|large|many (?:\w+ )?tokens)|token limit|reduce the length"
    r"|max(?:imum)?[ _](?:\w+[ _]){0,3}(?:length|len)\b|input (?:length|tokens?)|exceeds? (?:\w+ ){0,5}tokens",
    re.IGNORECASE,
)
# What tokenizers seldom put into one token with a neighbour: a word, three digits, two ideographs or a run of signs.
_PIECE = r"[\u2e80-\ud7af]{1,2}|\d{1,3}|[^\W\d\u2e80-\ud7af]+|[^\w\s]+"
_JOINED_PIECES = 0.8
_SMALLEST_CONTEXT = 1000


class CutOffError(UnavailableError):
    """The model reached its limit of tokens. `text` is what it had said by then."""

    def __init__(self, text: str = "") -> None:
        super().__init__("The language model's answer was cut off. Try again.")
        self.text = text


class TooLongError(UnavailableError):
    """The model did not read the whole input: it refused it, its server cut it, or it ran out of time."""

    def __init__(self, how: str = "refused the input as too long") -> None:
        super().__init__(f"The language model {how}. It may need a larger context, or more time.")


def says_too_long(message: str) -> bool:
    """Whether a provider's refusal is for the input's length. They share no code for that."""
    return bool(_TOO_LONG.search(message)) and "schema" not in message.lower()


def was_cut(text: str, tokens_read: object) -> bool:
    """Whether a server reports fewer tokens than the input can have. Some cut it to their context without an error."""
    # No context is smaller than this, so a lower figure is no count of the input.
    if not isinstance(tokens_read, int) or tokens_read < _SMALLEST_CONTEXT:
        return False
    fewest = _JOINED_PIECES * len(re.findall(_PIECE, text))
    # An input that was only just too long shows as a context of a usual size that is exactly full.
    is_full = tokens_read.bit_count() == 1 or (tokens_read + 1).bit_count() == 1
    return tokens_read < fewest or (is_full and tokens_read < close_count(text))


class FilteredError(UnavailableError):
    """The provider will not answer this input, however often it is asked."""

    def __init__(self) -> None:
        super().__init__("The language model's provider filtered the request or its answer.")


def without_reasoning(answer: str) -> str:
    """What follows the reasoning that an answer opens with. Raises `CutOffError` if that never ends."""
    closing = _ENDS_REASONING.search(answer)
    if closing and not _OPENS_REASONING.search(answer, 0, closing.start()):
        answer = answer[closing.end() :]
    answer = answer.strip()
    while reasoning := _REASONING.match(answer):
        answer = answer[reasoning.end() :]
    if _OPENS_REASONING.match(answer):
        raise CutOffError
    return answer


def json_values(answer: str) -> tuple[list[Any], bool]:
    """The objects and lists of objects among prose and fences, and whether the answer ends in the middle of one.

    Of a list that is broken, the objects that are whole are returned.
    """
    values, cut_off, place = [], False, 0
    for _ in range(_MOST_STARTS):
        if (start := _OPENS_JSON.search(answer, place)) is None:
            break
        try:
            value, place = _DECODER.raw_decode(answer, start.start())
            values.append(value)
        except json.JSONDecodeError as error:
            cut_off |= error.msg.startswith("Unterminated") or not {"]", "}"} & set(answer[error.pos :])
            place = start.start() + 1
        except (ValueError, RecursionError):
            place = start.start() + 1
    return values, cut_off
