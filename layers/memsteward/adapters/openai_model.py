"""The language-model port on any OpenAI-compatible chat endpoint."""

from collections.abc import Callable, Mapping
from typing import Any

import httpx

from memsteward.domain.answers import CutOffError, FilteredError, TooLongError, says_too_long, was_cut
from memsteward.environment import tracing
from memsteward.errors import UnavailableError

_CONNECT_SECONDS = 10
_TOO_SLOW = (httpx.codes.REQUEST_TIMEOUT, httpx.codes.GATEWAY_TIMEOUT)
_REFUSED = (httpx.codes.BAD_REQUEST, httpx.codes.UNPROCESSABLE_ENTITY)
# The codes with which Azure and OpenAI refuse a prompt.
_FILTER_CODES = ("content_filter", "content_policy_violation", "invalid_prompt")


def _is_too_long(response: httpx.Response) -> bool:
    if response.status_code == httpx.codes.REQUEST_ENTITY_TOO_LARGE:
        return True
    return response.status_code in (*_REFUSED, httpx.codes.INTERNAL_SERVER_ERROR) and says_too_long(response.text)


def _said(response: httpx.Response, sent: str) -> str:
    if response.status_code in _REFUSED and any(code in response.text for code in _FILTER_CODES):
        raise FilteredError
    if response.is_error:
        raise UnavailableError(f"The language model answered HTTP {response.status_code}.")
    try:
        completion = response.json()
        choice, tokens_read = completion["choices"][0], (completion.get("usage") or {}).get("prompt_tokens")
        message = choice.get("message") or {}
        ending, said, refusal = choice.get("finish_reason"), message.get("content") or "", message.get("refusal")
        if isinstance(said, list):
            said = "".join(block["text"] for block in said if block["type"] == "text")
        said = said.strip()
    except (ValueError, LookupError, TypeError, AttributeError):
        raise UnavailableError("The language model's answer is not a chat completion.") from None
    if ending == "content_filter" or refusal:
        raise FilteredError
    if was_cut(sent, tokens_read):
        raise TooLongError(f"read only {tokens_read} tokens of the input")
    if ending == "length":
        raise CutOffError(said)
    if not said:
        raise UnavailableError("The language model's answer holds no text.")
    return str(said)


def _tokens(response: httpx.Response) -> tuple[int, int]:
    """Some servers report none."""
    try:
        used = response.json()["usage"]
        return int(used.get("prompt_tokens") or 0), int(used.get("completion_tokens") or 0)
    except (ValueError, LookupError, TypeError, AttributeError):
        return 0, 0


class OpenAiModel:
    def __init__(
        self,
        base_url: str,
        model: str,
        api_key: str = "",
        seconds: float = 600,
        count: Callable[[int, int], None] = lambda *_: None,
    ) -> None:
        """`count` gets the input and output tokens of each answer."""
        self._count = count
        headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}
        timeout = httpx.Timeout(seconds, connect=_CONNECT_SECONDS)
        # A proxy named in the environment cannot reach this machine's loopback, and should not see conversations.
        direct = dict.fromkeys(("all://localhost", "all://127.0.0.1", "all://[::1]"))
        self._http = httpx.Client(base_url=base_url, headers=headers, timeout=timeout, mounts=direct)
        # Newer models refuse this name, but many servers know no other and would ignore the newer one.
        self._limit_name = "max_tokens"
        self.model = model

    def complete(self, instructions: str, text: str, max_tokens: int) -> str:
        return _said(self._post(instructions, text, max_tokens, {}), instructions + text)

    def complete_json(self, instructions: str, text: str, max_tokens: int, schema: Mapping[str, Any]) -> str:
        form = {"type": "json_schema", "json_schema": {"name": "answer", "strict": True, "schema": schema}}
        response = self._post(instructions, text, max_tokens, {"response_format": form})
        # Servers that lack schemas word their refusal in many ways, so any refusal is worth a plain request.
        if response.status_code in _REFUSED and not any(code in response.text for code in _FILTER_CODES):
            return self.complete(instructions, text, max_tokens)
        return _said(response, instructions + text)

    @tracing.span("chat", "CLIENT")
    def _post(self, instructions: str, text: str, max_tokens: int, options: dict[str, Any]) -> httpx.Response:
        turns = [{"role": "system", "content": instructions}, {"role": "user", "content": text}]
        tracing.annotate({"gen_ai.request.model": self.model})
        request = {"model": self.model, "messages": turns, **options}
        try:
            name = self._limit_name
            response = self._http.post("chat/completions", json=request | {name: max_tokens})
            if response.status_code in _REFUSED and name == "max_tokens" and name in response.text:
                response = self._http.post("chat/completions", json=request | {"max_completion_tokens": max_tokens})
                if response.is_success:
                    self._limit_name = "max_completion_tokens"
        except httpx.ReadTimeout:
            raise TooLongError("did not answer in time") from None
        except httpx.HTTPError as error:
            raise UnavailableError(f"The language model could not be reached ({type(error).__name__}).") from None
        tracing.annotate({"http.response.status_code": response.status_code}, failed=response.is_error)
        if response.is_success:
            self._count(*_tokens(response))
        if response.status_code in _TOO_SLOW:
            raise TooLongError("did not answer in time")
        if _is_too_long(response):
            raise TooLongError
        return response
