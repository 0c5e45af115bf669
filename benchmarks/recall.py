"""Recall and search speed through the real handlers, beside Mem0 and LangGraph. See docs/recall.md."""

import argparse
import os
import statistics
from collections.abc import Callable, Iterator
from pathlib import Path

# Before numpy loads: every system gets one thread, and idle threads would count as processor time.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from benchmarks import recall_data, recall_languages, recall_loading, recall_speed
from benchmarks.recall_data import Line, Setup
from benchmarks.recall_peers import peer
from benchmarks.recall_service import service
from memsteward.runtime.telemetry import logger


def _systems(setup: Setup) -> Iterator[tuple[str, recall_data.System]]:
    for name, embedder in (("memsteward", setup.embedder), ("memsteward, keywords only", None)):
        with service(embedder) as ours:
            yield name, ours
    for name in setup.peers:
        with peer(name, setup.embedder) as theirs:
            yield name, theirs


def _conversations(setup: Setup, data: str, title: str, target: float) -> Iterator[Line]:
    conversations = recall_data.load(setup.data, data)
    for name, system in _systems(setup):
        answers = []
        for conversation in conversations:
            system.load(conversation)
            answers += [(q, system.search(conversation["user"], q["query"])[0]) for q in conversation["questions"]]
        judged = name == "memsteward"
        recall = 100 * statistics.fmean(recall_data.recall(*answer) for answer in answers)
        yield Line(f"{title} R@10, {len(answers)} questions", name, recall, least=target if judged else None)
        yield Line(f"{title} MRR@10", name, 100 * statistics.fmean(recall_data.reciprocal_rank(*a) for a in answers))
        if wins := [recall_data.update_wins(*answer) for answer in answers if answer[0].get("current")]:
            measure = f"{title} updates ranked first, % of {len(wins)}"
            yield Line(measure, name, 100 * statistics.fmean(wins), least=70 if judged else None)


def _pages(setup: Setup) -> Iterator[Line]:
    pages = recall_data.load(setup.data, "aws-docs")
    indexes = {"embedded": None} | ({"OpenSearch": setup.opensearch_url} if setup.opensearch_url else {})
    for name, url in indexes.items():
        with service(setup.embedder, url) as ours:
            ours.load_documents(pages["documents"])
            scores = [recall_data.ndcg(q["relevant"], ours.search_documents(q["query"])) for q in pages["questions"]]
        yield Line(f"AWS pages nDCG@10, {len(scores)} questions", name, statistics.fmean(scores), least=0.86)
    if not setup.opensearch_url:
        print("AWS pages on OpenSearch: not run; give --opensearch-url.")


ROWS: dict[str, Callable[[Setup], Iterator[Line]]] = {
    "locomo": lambda setup: _conversations(setup, "locomo", "LoCoMo", 77),
    "beam": lambda setup: _conversations(setup, "beam", "BEAM", 58),
    "pages": _pages,
    "xquad": recall_languages.xquad,
    "loading": recall_loading.loading,
    "warm": recall_speed.warm,
    "growth": recall_speed.growth,
    "neighbours": recall_speed.neighbours,
    "cold": recall_speed.cold,
}
PEERS = ["LangGraph", "Mem0"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of the data sets")
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS, help="give no name to run none")
    parser.add_argument("--vectors", type=Path, default=recall_data.BUILD / "recall-vectors", help="embedding cache")
    parser.add_argument("--opensearch-url", default=os.environ.get("MEMSTEWARD_TEST_OPENSEARCH_URL"))
    options = parser.parse_args()
    logger.setLevel("WARNING")
    embedder = recall_data.CachedEmbedder(options.vectors)
    setup = Setup(options.data, embedder, options.peers, options.opensearch_url)
    try:
        for row in options.rows:
            for line in ROWS[row](setup):
                print(line, flush=True)
    finally:
        embedder.save()


if __name__ == "__main__":
    main()
