"""What may be written into a notebook."""

from memsteward import jsontext
from memsteward.errors import InvalidRequestError, TooLargeError
from memsteward.features.notebooks.detection import find_personal_data, has_code
from memsteward.kernel import guards
from memsteward.kernel.call import Call
from memsteward.models.notebooks import EntryInput, StatusInput

# After escaping, so that a full notebook fits one answer.
_MOST_BYTES = 20_000


def _check(call: Call, texts: dict[str, str]) -> None:
    if jsontext.escaped_size(jsontext.dumps(list(texts.values()))) > _MOST_BYTES:
        raise TooLargeError("This is too long for a notebook. Keep the detail in a file or a ticket, and point to it.")
    guards.refuse_credentials(call, *texts.values())
    if not call.tenant.settings.guards.notebook_content:
        return
    for field, text in texts.items():
        if has_code(text):
            raise InvalidRequestError(
                f"{field}: this looks like a pasted code block. A copy goes stale when the code changes, "
                "so point to it by path, symbol or commit."
            )
        if kinds := find_personal_data(text):
            raise InvalidRequestError(
                f"{field}: this looks like personal data ({', '.join(kinds)}). Erasing that person would not "
                "reach a copy in a notebook, so point to them by role or ticket."
            )


def check_entry(call: Call, key: str, entry: EntryInput) -> None:
    _check(call, {"key": key, "text": entry.text, "reason": entry.reason or ""})
    # A key can be what gives its value away.
    guards.refuse_credentials(call, {key: entry.text})


def check_status(call: Call, status: StatusInput) -> None:
    blockers = {f"status.blockers.{place}": text for place, text in enumerate(status.blockers)}
    _check(call, {"status.task": status.task, "status.next": status.next, **blockers})
