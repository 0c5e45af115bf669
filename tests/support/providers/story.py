"""A long random chat with tools, thinking, summaries, corrections, small budgets and restarts."""

import random
from contextlib import suppress

from memsteward.client import tools
from memsteward.errors import ConflictError
from tests.support.providers import Reply

SUBJECTS = ("city", "job", "pet", "diet")
WORDS = ["Porto", "Lisbon", "nurse", "baker", "ferret", "vegan", "Zürich", "<b>", "東京", "bees"]
_MARKS = ("cache_control", "prompt_cache_breakpoint")


def unmarked(value):
    if isinstance(value, dict):
        return {name: unmarked(child) for name, child in value.items() if name not in _MARKS}
    if isinstance(value, list):
        return [unmarked(child) for child in value if not (isinstance(child, dict) and "cachePoint" in child)]
    return value


def blocks_in(request):
    """All that the model reads, in order. A cache mark may turn a text into a block, which the model does not see."""
    read = [("system", block) for block in request.get("system", ())]
    for message in request.get("messages") or request["input"]:
        content = message.get("content") or []
        blocks = [{"text": content}] if isinstance(content, str) else unmarked(content)
        read += [(message.get("role"), block.get("text") or block) for block in blocks]
        read.append({name: value for name, value in message.items() if name != "content"})
    return unmarked(read)


class Story:
    def __init__(self, deployment, model, seed):
        self.deployment, self.model, self.random = deployment, model, random.Random(seed)
        self.user = deployment.client("ada")
        self.user.put_consent(memories=True, episodes=True)
        self.has_budget_for_thinking = "haiku-4" in model.model
        self.session, self.options, self.grown = "s0", {}, 0

    def chat(self):
        """A new one for each step, as after a restart."""
        return self.deployment.client("ada").chat(self.session, self.model.provider, **self.options)

    def words(self, most):
        return " ".join(self.random.choices(WORDS, k=self.random.randint(1, most)))

    def call(self):
        subject, kind = self.random.choice(SUBJECTS), self.random.choice(["fact", "preference", "correction"])
        remember = "remember", {"key": subject, "value": f"The {subject} is {self.words(3)}", "kind": kind}
        others = [("recall", {"query": subject}), ("invoices", {}), ("list_memories", {})]
        return self.random.choice([remember, remember, *others])

    def result(self, chat, call):
        result = chat.tools.dispatch(call)
        if chat.tools.handles(call):
            return result
        text = self.random.choice(["", self.words(10), "invoice 4711, 120 euros, paid\n" * 400])
        if "toolResult" in result:
            return {"toolResult": result["toolResult"] | {"content": [{"text": text}]}}
        return result | {"output" if "output" in result else "content": text}

    def send(self, request, reply, has_tools=True):
        options = {"thinking": {"type": "enabled", "budget_tokens": 1024}} if self.has_budget_for_thinking else {}
        stream = self.random.random() < 0.3
        return self.chat().record(self.model.script(reply)(request, has_tools, stream, **options))

    def thinks(self, step):
        # An older Claude thinks at the start of its turn, and only there.
        return step == 0 if self.has_budget_for_thinking else self.random.choice([True, True, False, "redacted"])

    def disturb(self):
        """Something that may change the prompt in the middle of a loop."""
        change = self.random.choice(["system", "tools", "memory"])
        if change == "system":
            self.options["system"] = f"Be {self.words(2)}."
        if change == "tools":
            definitions = getattr(tools, f"{self.model.provider.replace('-', '_')}_tools")()
            self.options["tools"] = self.random.sample(definitions, 3)
        for memory in self.user.list_memories().items[: change == "memory"]:
            self.user.forget_memory(memory.key)

    def exchange(self):
        choose, chance = self.random.choice, self.random.random
        self.options = {"budget_tokens": choose([700, 1500, 8000]), "system": choose(["Be brief.", "Be kind."])}
        self.options |= choose([{"model": self.model.model}, {"model": self.model.model}, {}, {"cache": False}])
        question = f"{choose(['My', 'No, I meant that my'])} {choose(SUBJECTS)} is {self.words(40)}."
        request = self.chat().ask(question, name=choose([None, "Ilse", "Tomasz Wójcik"]))
        steps = choose([0, 0, 1, 2, 5])
        for step in range(steps):
            calls = [self.call() for _ in range(choose([1, 1, 3]))]
            calls = self.send(request, Reply(choose(["", "One moment."]), calls, self.thinks(step)))
            if chance() < 0.08:
                # The process died, and the user asks something else.
                return
            is_disturbed = chance() < 0.1 and not self.has_budget_for_thinking
            if is_disturbed:
                self.disturb()
            chat, before = self.chat(), blocks_in(request)
            request = chat.answer([self.result(chat, call) for call in calls])
            if chance() < 0.2:
                assert self.chat().ask() == request
            if not is_disturbed:
                assert blocks_in(request)[: len(before)] == before
                self.grown += 1
        if chance() < 0.9:
            reply = Reply(choose(["", self.words(80), self.words(80)]), thinks=self.thinks(steps))
            self.send(request, reply, has_tools=bool(steps) or chance() < 0.5)

    def play(self, exchanges):
        for number in range(exchanges):
            self.exchange()
            self.deployment.advance(self.random.choice([1, 60, 7200]))
            event = self.random.random()
            if event < 0.1:
                self.session = f"s{number}"
            elif event < 0.2:
                turn = self.random.choice(self.user.list_turns(self.session).items)
                self.user.delete_turn(self.session, turn.seq, cascade=True)
            elif event < 0.4:
                # A short session has nothing to summarise.
                with suppress(ConflictError):
                    self.user.regenerate_summary(self.session)
