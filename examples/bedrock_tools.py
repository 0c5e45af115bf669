"""A chat that remembers across sessions, with a model that may also write memories itself.

`converse` is scripted here. With an AWS account, it is `boto3.client("bedrock-runtime").converse`.
"""

from memsteward import Memsteward
from memsteward.client.tools import bedrock_tools

MODEL = "us.anthropic.claude-sonnet-5-6"


def converse(*, messages, system=(), **_):
    if "Please always" in str(messages[-1]["content"][-1]):
        wanted = {"key": "units", "value": "Wants metric units.", "kind": "preference"}
        content = [{"toolUse": {"toolUseId": "call-1", "name": "remember", "input": wanted}}]
    else:
        content = [{"text": "I will use metric units." if "metric" in str(system) else "Which units do you use?"}]
    return {"output": {"message": {"role": "assistant", "content": content}}}


def answer(user, session_id, question):
    chat = user.chat(session_id, "bedrock", model=MODEL, tools=bedrock_tools(), system="You are a cooking assistant.")
    request = chat.ask(question)
    while True:
        reply = converse(**request)
        if not (calls := chat.record(reply)):
            return reply["output"]["message"]["content"][0]["text"]
        request = chat.answer(chat.tools.dispatch(call) for call in calls)


with Memsteward(user="example-chat-user") as grace:
    grace.put_consent(memories=True, episodes=True)  # Only once she has agreed.
    print("Monday:", answer(grace, "monday", "Please always give me metric units."))
    print("Friday:", answer(grace, "friday", "How much flour goes into a loaf?"))
    print("Erased:", grace.wait_for_receipt(grace.request_erasure()).counts)
