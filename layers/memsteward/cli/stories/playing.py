"""Playing a story on a temporary backend with a moving clock, as an agent with learning switched on would."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

from memsteward import jsontext, ports
from memsteward.cli.evaluation import require_whole
from memsteward.cli.stories.checks import Ending
from memsteward.cli.stories.file import Story
from memsteward.client import Memsteward
from memsteward.client.batches import append_all
from memsteward.domain.answers import CutOffError, FilteredError
from memsteward.environment.extras import needing
from memsteward.errors import UnavailableError, naming
from memsteward.text.tokens import estimate

with needing("server"):
    from memsteward.testing import Deployment

BUDGET = 8000
_IDLE_SECONDS = 600
_DAY = 86_400
# How often a failed call is waited for, and for how long each time, on the story's clock.
_RETRIES, _RETRY_SECONDS = 4, 1800


class CountedModel:
    """Counts a model's calls and estimated tokens, and keeps the error of its latest call."""

    def __init__(self, model: ports.LanguageModel) -> None:
        self._model = model
        self.counts = Counter(calls=0, input_tokens=0, output_tokens=0)
        self.error: Exception | None = None

    @property
    def model(self) -> str:
        return self._model.model

    def _counted(self, ask: Callable[[], str], instructions: str, text: str) -> str:
        self.counts.update(calls=1, input_tokens=estimate(instructions) + estimate(text))
        self.error = None
        try:
            answer = ask()
        except Exception as error:
            self.error = error
            raise
        self.counts.update(output_tokens=estimate(answer))
        return answer

    def complete(self, instructions: str, text: str, max_tokens: int) -> str:
        return self._counted(lambda: self._model.complete(instructions, text, max_tokens), instructions, text)

    def complete_json(self, instructions: str, text: str, max_tokens: int, schema: Mapping[str, Any]) -> str:
        model = self._model
        if not isinstance(model, ports.StructuredModel):
            return self.complete(instructions, text, max_tokens)
        return self._counted(lambda: model.complete_json(instructions, text, max_tokens, schema), instructions, text)


def _move_to(deployment: Deployment, time: float) -> None:
    deployment.advance(max(0, time - deployment.clock.now))


def _wait_for_learning(deployment: Deployment, model: CountedModel) -> None:
    deployment.advance(_IDLE_SECONDS + 1)
    for _ in range(_RETRIES):
        deployment.advance(_RETRY_SECONDS if model.error else 1)
        if model.error is None:
            return
    if not isinstance(model.error, CutOffError | FilteredError):
        raise UnavailableError(f"The figures would be too low, because the language model fails: {model.error}")


def _ending(client: Memsteward, story: Story) -> Ending:
    memories = client.paginate(client.list_memories)
    active = [memory for memory in memories if not (memory.disputed or memory.valid_until or memory.withheld)]
    waiting = list(client.paginate(client.list_proposals))
    client.append_turns("question", [{"role": "user", "content": story.question}])
    context = client.context(BUDGET, session_id="question")
    require_whole(context.degraded)
    return Ending(
        sorted(jsontext.readable(memory.value) for memory in active),
        sorted(jsontext.readable(proposal.value) for proposal in waiting),
        f"{context.system}\n{context.retrieved}".strip(),
    )


def _play(deployment: Deployment, story: Story, model: CountedModel) -> Ending:
    client = deployment.client(story.user)
    learning: Any = {"approve": "stated", **story.learning, "idle_seconds": _IDLE_SECONDS}
    client.patch_settings(learning=learning)
    client.put_consent(memories=True, episodes=True)
    for memory in story.memories:
        client.put_memory(memory.key, memory.value)
    for number, session in enumerate(story.sessions, 1):
        _move_to(deployment, session.at.timestamp())
        turns = [{"occurred_at": session.at.isoformat(), **turn} for turn in session.turns]
        append_all(client, f"session-{number}", turns)
        _wait_for_learning(deployment, model)
    if story.asked_at:
        _move_to(deployment, story.asked_at.timestamp())
    return _ending(client, story)


def play(story: Story, model: CountedModel, embedder: ports.Embedder | None) -> Ending:
    start = story.sessions[0].at.timestamp() - _DAY
    with Deployment(embedder=embedder, language_model=model, now=start) as deployment, naming(f"The story {story.id}"):
        return _play(deployment, story, model)
