"""A scripted model that understands a few sentences, as a careful model would."""

import json
import re

from tests.support.fakes import ScriptedModel

# What a user says, and the key and the value that it gives.
SENTENCES = (
    (r"I (?:live in|moved to) (\w+)", "city", "Lives in {}"),
    (r"I work as an? (\w+)", "job", "Works as a {}"),
    (r"I am allergic to (\w+)", "allergy", "Is allergic to {}"),
    (r"I drive an? (\w+)", "car", "Drives a {}"),
)


def understand(instructions, text):
    if "JSON array" not in instructions:
        return "A summary."
    request, entries = json.loads(text), []
    for turn in request["turns"]:
        for pattern, key, form in SENTENCES:
            for word in re.findall(pattern, turn["text"]):
                value, known = form.format(word), request["known"].get(key)
                action = "confirm" if known == value else "change"
                entries.append({"action": action, "key": key, "value": value, "seqs": [turn["seq"]]})
        if "I sold my" in turn["text"]:
            entries.append({"action": "retract", "key": "car", "value": "", "seqs": [turn["seq"]]})
    return json.dumps({"memories": entries})


def learning(world, reply=understand, **settings):
    """Switch learning on, and return the model."""
    world.owner.patch("/v1/settings", {"learning": {"idle_seconds": 600, "approve": "stated"} | settings})
    world.backend.language_model = model = ScriptedModel(reply)
    return model


def values(caller):
    """The memories that are true now."""
    return {m["key"]: m["value"] for m in caller.all("/v1/memories") if m["valid_until"] is None}


def turns_shown(model):
    return [[turn["text"] for turn in json.loads(text)["turns"]] for text in model.inputs if '"known"' in text]
