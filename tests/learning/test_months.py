"""Several users live through months of changing facts, and nobody calls anything but append and context."""

import random
import re
from itertools import count, product

import pytest

from tests.support.learner import learning
from tests.support.soak import size

DAY = 86_400
# What the user says, what the assistant answers, and what a later question looks like.
SUBJECTS = {
    "city": ("I moved to {}.", "Noted, you live in {} now.", "Which city did I move to, where do I live?"),
    "job": ("I work as a {}.", "So you work as a {}.", "What do I work as?"),
    "allergy": ("I am allergic to {}.", "Understood, you are allergic to {}.", "What am I allergic to?"),
    "car": ("I drive a {}.", "You drive a {}, good.", "Which car do I drive?"),
}


class Person:
    """Knows what is true of them. Every value is a word of its own, so that a prompt can be searched for it."""

    def __init__(self, world, name, words):
        self.world, self.caller, self._words, self._chats = world, world.user(name), words, count()
        self.true, self.said_at, self.replaced, self.withheld, self.disputed = {}, {}, set(), set(), set()

    def chat(self, said, answer):
        turns = [{"role": "user", "content": said}, {"role": "assistant", "content": answer}]
        self.caller.post(f"/v1/sessions/chat{next(self._chats) // 3}/turns", {"turns": turns})
        self.world.pass_time(600)

    def state(self, key, word):
        self.chat(*(form.format(word) for form in SUBJECTS[key][:2]))
        self.true[key], self.said_at[key] = word, self.world.clock()

    def act(self, action, key):
        word = self.true.get(key)
        if key in self.disputed:
            self.disputed.remove(key)
            self.caller.delete(f"/v1/memories/{key}")
        elif word is None or action == "change":
            self.replaced |= {word} if word else set()
            self.state(key, next(self._words))
        elif action == "repeat":
            self.state(key, word)
        elif action == "end" and key == "car":
            self.chat(f"I sold my {word}.", "I see.")
            self.replaced.add(self.true.pop(key))
        elif action == "dispute":
            self.caller.post(f"/v1/memories/{key}/dispute")
            self.disputed.add(key)
            self.withheld.add(self.true.pop(key))
        elif action == "forget":
            self.caller.delete(f"/v1/memories/{key}")
            self.withheld.add(self.true.pop(key))

    def keep_alive(self):
        for key, word in self.true.items():
            if self.world.clock() - self.said_at[key] > 60 * DAY:
                self.state(key, word)
        self.disputed &= {memory["key"] for memory in self.caller.all("/v1/memories")}

    def check(self):
        for key, (*_, question) in SUBJECTS.items():
            context = self.caller.context(query=question)
            prompt = context["system"] + context["retrieved"]
            elements = re.findall(r"<(memory|episode|summary)( [^>]*)>([^<]*)<", prompt)
            current = " ".join(text for _, tag, text in elements if "superseded" not in tag and "I sold" not in text)
            assert not [word for word in self.withheld if word in prompt], prompt
            assert not [word for word in self.replaced if word in current], prompt
            assert set(re.findall(r"Q[a-z]{5}", prompt)) <= {*self.true.values(), *self.replaced}, prompt
            if key in self.true:
                assert any(tag == "memory" and self.true[key] in text for tag, _, text in elements), prompt


@pytest.mark.parametrize("seed", range(size(1, 30)))
def test_no_context_states_a_replaced_disputed_or_forgotten_claim_as_current(world, seed):
    chance = random.Random(seed)
    words = ("Q" + "".join(chance.choices("bcdfghklmnprtvz", k=5)) for _ in count())
    learning(world)
    people = [Person(world, name, words) for name in ("ada", "bob", "cy")]
    for _ in range(20):
        for person in people:
            person.keep_alive()
            action = chance.choice(["change", "change", "repeat", "end", "dispute", "forget"])
            person.act(action, chance.choice(list(SUBJECTS)))
            person.check()
        world.pass_time(7 * DAY)
    # Chance may have spared someone a change or a deletion, so everyone ends with both.
    for person, action in product(people, ["change", "change", "change", "forget"]):
        person.keep_alive()
        person.act(action, "city")
        person.check()
    assert all(person.replaced and person.withheld and not person.caller.all("/v1/proposals") for person in people)
