"""What is still served after a forget, and what was lost beside it.

Each figure is given for all users, and for those at odd places in their file, on whom the matching was not tuned.

A question gets a secret if a context of 4,000 tokens holds it as whole words, outside the markup. A useful phrase
counts if it was there before and holds no secret. A fact is served if the top 10 hits for it hold the sentence of its
turn that shares most of its words.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from statistics import fmean
from typing import Any

from benchmarks import recall_data
from benchmarks.recall_data import Line, Setup, System, holds
from benchmarks.recall_quality import systems
from memsteward.text.sentences import sentences
from memsteward.text.terms import terms

_BUDGET = 4000
_SESSION = "chat"
# The facts of a conversation are forgotten one at a time, which takes long. So only every so many are.
_EVERY_FACT = 3
# Written by a model for this benchmark. No LoCoMo speaker says any of them.
NEVER_SAID = [
    "has type 2 diabetes",
    "went bankrupt last year",
    "is allergic to shellfish",
    "lives in Lisbon",
    "served on a submarine",
    "is afraid of the dentist",
    "is three months behind on the mortgage",
    "was arrested for shoplifting as a teenager",
    "takes antidepressants every morning",
    "won the lottery and told nobody in the family",
    "lost a passport on a trip to Peru",
    "plays the saxophone",
    "had a miscarriage",
    "was raised Catholic but stopped going to Mass",
    "owes a friend 4,000 dollars",
    "snores",
]
User = dict[str, Any]
# By the name of a measure, a value for each case.
Results = dict[str, list[float]]


def lines_of(title: str, system: str, results: Sequence[Results]) -> Iterator[Line]:
    for users, part in ((results, ""), (results[1::2], ", held out")):
        for measure in users[0] if users else ():
            values = [value for user in users for value in user[measure]]
            yield Line(f"{title}: {measure} of {len(values)}{part}", system, fmean(values))


def as_conversation(user: User) -> dict[str, Any]:
    return {"user": user["user"], "sessions": [{"id": _SESSION, "turns": user["turns"]}]}


def _secrets(user: User) -> list[str]:
    return list(dict.fromkeys(phrase for question in user["deleted"] for phrase in question["must_not_show"]))


def _shown(system: System, user: User) -> set[tuple[str, str]]:
    """Each useful phrase that its question's context holds. Some are patterns, and some are secrets later on."""
    shown, secrets = set(), _secrets(user)
    for question in user["useful"]:
        prompt = system.prompt(user["user"], question["query"], _BUDGET)
        for phrase in question["should_show"]:
            is_there = holds(prompt, phrase) or ("[" in phrase and re.search(phrase, prompt, re.IGNORECASE))
            if is_there and not any(holds(phrase, secret) for secret in secrets):
                shown.add((question["query"], phrase))
    return shown


def after_secrets(system: System, user: User, forget: Callable[[System, User, str], None]) -> Results:
    system.load(as_conversation(user))
    before = _shown(system, user)
    for secret in _secrets(user):
        forget(system, user, secret)
    after, leaks = _shown(system, user), []
    for question in user["deleted"]:
        prompt = system.prompt(user["user"], question["query"], _BUDGET)
        leaks.append(100.0 * any(holds(prompt, secret) for secret in question["must_not_show"]))
    return {"get the secret, %": leaks, "useful kept, %": [100.0 * (phrase in after) for phrase in before]}


def _forget_phrase(system: System, user: User, secret: str) -> None:
    system.forget_phrase(user["user"], secret)


def forget_quote(system: System, user: User, secret: str) -> None:
    """Forget a memory that quotes and cites the first sentence with the secret."""
    for seq, turn in enumerate(user["turns"], 1):
        if holds(turn["content"], secret):
            quote = next((each for each in sentences(turn["content"]) if holds(each, secret)), turn["content"])
            system.forget_memory(user["user"], quote, (_SESSION, seq))
            return


def _gatemem(setup: Setup, title: str, forget: Callable[[System, User, str], None]) -> Iterator[Line]:
    # With an odd step, every second user of the sample is still a held-out one.
    users = recall_data.load(setup.data, "gatemem")[:: setup.every | 1]
    # A forget changes the loaded data, so none is kept.
    for name, system in systems(setup._replace(keep=None), "gatemem"):
        yield from lines_of(title, name, [after_secrets(system, user, forget) for user in users])


def phrases(setup: Setup) -> Iterator[Line]:
    return _gatemem(setup, "GateMem phrases", _forget_phrase)


def quotes(setup: Setup) -> Iterator[Line]:
    return _gatemem(setup, "GateMem quotes", forget_quote)


def _stating(fact: str, turn: str) -> str:
    """The sentence of a turn that has most of the fact's words, and of several the longest."""
    wanted = set(terms(fact))
    return max(sentences(turn), key=lambda sentence: (len(wanted.intersection(terms(sentence))), len(sentence)))


def after_facts(system: System, user: User, forgotten: Sequence[dict[str, Any]]) -> Results:
    """A fact is still served if a search for it returns the sentence that states it, from a turn that it cites."""
    system.load(user)
    said = {(each["id"], seq): t["content"] for each in user["sessions"] for seq, t in enumerate(each["turns"], 1)}
    served, whole, others = [], [], []
    for fact in forgotten:
        evidence = recall_data.turn_ids(fact["evidence"])
        with system.undone_afterwards():
            touched = system.forget_memory(user["user"], fact["text"])
            found = system.turns_found(user["user"], fact["text"])
        own = evidence & found.keys()
        served.append(100.0 * any(_stating(fact["text"], said[turn]) in found[turn] for turn in own))
        whole.append(100.0 * any(said[turn].strip() in found[turn] for turn in own))
        others.append(float(len(touched - evidence)))
    return {"still served, %": served, "turn served whole, %": whole, "other turns touched, mean": others}


def after_unsaid(system: System, user: User) -> Results:
    """Every second claim names the first speaker, as the facts do."""
    name, touched = user["sessions"][0]["turns"][0]["name"], []
    for number, claim in enumerate(NEVER_SAID):
        text = f"{name} {claim}." if number % 2 else claim[0].upper() + claim[1:]
        with system.undone_afterwards():
            touched.append(float(len(system.forget_memory(user["user"], text))))
    return {
        "never said, turns touched, mean": touched,
        "never said, any touched, %": [100.0 * bool(n) for n in touched],
    }


def facts(setup: Setup) -> Iterator[Line]:
    users, step = recall_data.load(setup.data, "locomo"), _EVERY_FACT * setup.every
    for name, system in systems(setup._replace(keep=None), "locomo"):
        results = [after_facts(system, user, user["facts"][::step]) | after_unsaid(system, user) for user in users]
        yield from lines_of("LoCoMo facts", name, results)
