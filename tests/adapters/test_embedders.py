import io
import json
import threading

import boto3
import huggingface_hub
import pytest
from botocore.exceptions import ReadTimeoutError
from botocore.response import StreamingBody
from botocore.stub import Stubber

from memsteward.adapters.bedrock_embedder import BedrockEmbedder
from memsteward.adapters.onnx_embedder import OnnxEmbedder
from memsteward.errors import UnavailableError

TITAN = "amazon.titan-embed-text-v2:0"
VECTOR = [1.0] + [0.0] * 255


@pytest.fixture
def bedrock():
    with Stubber(boto3.client("bedrock-runtime")) as stubber:
        yield stubber
        stubber.assert_no_pending_responses()


def answer(value):
    body = json.dumps(value).encode()
    return {"body": StreamingBody(io.BytesIO(body), len(body)), "contentType": "application/json"}


@pytest.mark.parametrize(
    ("text", "sent"),
    [("tea", "tea"), (" ", "."), ("茶" * 60_000, "茶" * 2666)],
    ids=["plain", "blank", "long"],
)
def test_titan_is_sent_only_what_it_accepts(bedrock, text, sent):
    body = json.dumps({"inputText": sent, "dimensions": 256, "normalize": True})
    request = {
        "modelId": TITAN,
        "body": body,
        "contentType": "application/json",
        "accept": "application/json",
    }
    bedrock.add_response("invoke_model", answer({"embedding": VECTOR}), request)
    embedder = BedrockEmbedder(bedrock.client, TITAN, 256)
    assert embedder.embed([text], "query") == [VECTOR]
    assert embedder.model == f"bedrock:{TITAN}@256"


def test_titan_calls_overlap_and_keep_their_order():
    together = threading.Barrier(2, timeout=30)

    class Client:
        def invoke_model(self, body, **_):
            together.wait()
            return answer({"embedding": [float(json.loads(body)["inputText"])]})

    assert BedrockEmbedder(Client(), TITAN, 1).embed(list("123456"), "passage") == [[n] for n in range(1, 7)]


@pytest.mark.parametrize("wrapped", [False, True])
def test_cohere_takes_96_texts_a_request_and_answers_in_either_form(wrapped):
    requests = []

    class Client:
        def invoke_model(self, body, **_):
            requests.append(request := json.loads(body))
            rows = [[3.0 * int(text), 4.0 * int(text) * (-1) ** int(text)] for text in request["texts"]]
            return answer({"embeddings": {"float": rows} if wrapped else rows})

    embedder = BedrockEmbedder(Client(), "us.cohere.embed-v4:0", 2)
    vectors = embedder.embed([str(number) for number in range(1, 101)], "passage")
    assert vectors == [pytest.approx([0.6, 0.8 * (-1) ** number]) for number in range(1, 101)]
    assert {(len(r["texts"]), r["input_type"]) for r in requests} == {(96, "search_document"), (4, "search_document")}
    embedder.embed(["1"], "query")
    assert requests[-1] == {"texts": ["1"], "input_type": "search_query", "output_dimension": 2}


def test_cohere_v3_has_one_size_and_shorter_texts():
    class Client:
        def invoke_model(self, body, **_):
            assert json.loads(body) == {"texts": ["x" * 2048], "input_type": "search_query", "truncate": "END"}
            return answer({"embeddings": [[1.0]]})

    assert BedrockEmbedder(Client(), "cohere.embed-english-v3", 1).embed(["x" * 3000], "query") == [[1.0]]


def test_a_refusal_gives_its_code_and_not_its_words(bedrock):
    bedrock.add_client_error("invoke_model", "ValidationException", "cannot embed xyzzy")
    with pytest.raises(UnavailableError, match=r"unavailable: ValidationException\.$"):
        BedrockEmbedder(bedrock.client, TITAN, 256).embed(["xyzzy"], "query")


def test_a_timeout_is_unavailable():
    class Client:
        def invoke_model(self, **_):
            raise ReadTimeoutError(endpoint_url="")

    with pytest.raises(UnavailableError, match="ReadTimeoutError"):
        BedrockEmbedder(Client(), TITAN, 256).embed(["tea"], "query")


@pytest.mark.parametrize(("value", "cause"), [({"embeddings": []}, "format"), ({"embedding": [1]}, "1 dim")])
def test_another_models_answer_is_refused(bedrock, value, cause):
    bedrock.add_response("invoke_model", answer(value))
    with pytest.raises(UnavailableError, match=cause):
        BedrockEmbedder(bedrock.client, TITAN, 256).embed(["tea"], "query")


def test_a_failed_download_names_its_cause_and_is_not_repeated(monkeypatch):
    attempts = []

    def download(*arguments):
        attempts.append(arguments)
        raise ConnectionError("no network")

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    embedder = OnnxEmbedder("example/absent")
    assert (embedder.model, attempts) == ("onnx:example/absent", [])
    for _ in range(3):
        with pytest.raises(UnavailableError, match="no network"):
            embedder.embed(["tea"], "query")
    assert len(attempts) == 1


def test_a_folder_without_a_model(tmp_path):
    with pytest.raises(UnavailableError, match=r"model\.onnx is missing"):
        OnnxEmbedder(str(tmp_path)).embed(["tea"], "query")
