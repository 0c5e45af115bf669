"""`memsteward serve`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from memsteward.cli.deployment import DataDir
from memsteward.environment.extras import needing
from memsteward.environment.locations import CREDENTIALS_FILE, DEFAULT_EMBEDDER, default_data_dir

DEFAULT_PORT = 8765


def serve(
    data_dir: DataDir = None,
    port: Annotated[
        int, typer.Option(min=0, max=65535, envvar="MEMSTEWARD_PORT", help="0 picks a free one.")
    ] = DEFAULT_PORT,
    embedder: Annotated[
        str | None,
        typer.Option(
            envvar="MEMSTEWARD_EMBEDDER",
            help="`onnx:<Hugging Face model or folder>`, `bedrock:<model>@<size>`, or `none` for keywords alone. "
            f"By default the model that the folder uses, or else `{DEFAULT_EMBEDDER}`.",
        ),
    ] = None,
    opensearch_url: Annotated[str | None, typer.Option(help="Index documents there, not in the folder.")] = None,
    language_model: Annotated[
        str,
        typer.Option(
            envvar="MEMSTEWARD_LANGUAGE_MODEL",
            help="For summaries and extraction: `openai:<model>` or `bedrock:<model>`. "
            "The key, if any, is read from MEMSTEWARD_LANGUAGE_MODEL_KEY.",
        ),
    ] = "none",
    language_model_url: Annotated[str | None, typer.Option(help="Of any OpenAI-compatible server.")] = None,
    host: Annotated[
        str, typer.Option(envvar="MEMSTEWARD_HOST", help="The address to listen on. Share it behind a TLS proxy.")
    ] = "127.0.0.1",
    metrics_port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="Serve Prometheus metrics on this port, without a key.")
    ] = None,
    metrics_host: Annotated[str, typer.Option(help="The address of the metrics, whatever --host is.")] = "127.0.0.1",
    ledger: Annotated[
        Path | None, typer.Option(help="For a backup: the newest data folder, if it has moved, or a later backup.")
    ] = None,
    accept_stale_ledger: Annotated[
        bool,
        typer.Option(
            "--accept-stale-ledger",
            help="Serve a backup whose data folder is lost. That undoes later erasures, deletes, withdrawals, "
            "holds and revocations, which you must then repeat.",
        ),
    ] = False,
) -> None:
    """Run the whole backend on this machine.

    Requests run side by side, and reads do not wait for writes. Up to 16 background jobs run at once, at most four
    of one kind, and erasures have a thread of their own. On SIGTERM or Ctrl-C it finishes the requests under way and
    gives jobs four seconds; unfinished work goes on at the next start, also after a crash.

    An OpenSearch server needs the k-NN plugin, and Bedrock needs the `aws` extra.

    In the data folder, `tables.db` holds everything that is stored, `receipt-key.pem` signs receipts, and
    `settings.json` and `index-homes.json` record the embedder and where each index lies. A lost or damaged
    `passages-*.db` is rebuilt, and searches leave documents out meanwhile.

    On a full disk, reads and exports go on, also after a restart, and their audit entries wait in memory and in the
    log.
    """
    with needing("server"):
        from memsteward.local import server
        from memsteward.local.folder import embedder_in_use
        from memsteward.local.restoring.opening import LedgerChoice
        from memsteward.runtime.settings import Settings

    folder = data_dir or default_data_dir()
    chosen = {
        "embedder": embedder or embedder_in_use(folder) or DEFAULT_EMBEDDER,
        "search_kind": "plain" if opensearch_url else "embedded",
        "search_url": opensearch_url,
        "language_model": language_model,
        "language_model_url": language_model_url,
    }
    settings = Settings.from_environment().model_copy(update={name: value for name, value in chosen.items() if value})

    def announce(url: str) -> None:
        # The key is read from its file and not printed, since a server's output tends to end up in logs.
        credentials = (folder / CREDENTIALS_FILE).resolve()
        key = f"$(cut -d'\"' -f8 {shlex.quote(str(credentials))})"
        typer.echo(f"memsteward is serving at {url}. Its key is in {credentials}. Try:\n")
        typer.echo(f'curl -H "Authorization: Bearer {key}" -H "Memory-User: ada" {url}/v1/sessions\n')

    metrics_at = None if metrics_port is None else (metrics_host, metrics_port)
    server.serve(folder, port, settings, announce, host, LedgerChoice(ledger, accept_stale_ledger), metrics_at)
