"""`memsteward docs`."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from memsteward.cli import output
from memsteward.cli.arguments import chosen_groups
from memsteward.cli.loading import Loaded, Loader, name_files
from memsteward.cli.options import AsJson, Encoding, Yes, connect
from memsteward.errors import InvalidRequestError
from memsteward.models.documents import Document, DocumentStatus

if TYPE_CHECKING:
    from memsteward import Memsteward

docs = typer.Typer(help="Add, review, approve and revoke documents.", no_args_is_help=True)
_SLOW = "Still indexing; it goes on if you stop this."


def _can_index(client: "Memsteward") -> bool:
    if not (has_search := client.health().document_search):
        output.warn("This deployment has no document search, so approved documents are stored but never found.")
    return has_search


def _show_progress(loaded: Loaded, number: int, total: int) -> None:
    place = f"[{number:>{len(str(total))}}/{total}] {loaded.outcome:<9}"
    output.warn(f"{place} {loaded.path}: {loaded.error}" if loaded.error else f"{place} {loaded.id}")
    for warning in loaded.warnings:
        output.warn(f"    warning: {warning}")


def _summary(results: list[Loaded], approve: bool) -> str:
    outcomes, statuses = Counter(r.outcome for r in results), Counter(r.status for r in results)
    summary = ", ".join(f"{number} {outcome}" for outcome, number in sorted(outcomes.items())) + "."
    if statuses["approved"]:
        summary += f" {statuses['approved']} approved."
    if statuses["draft"]:
        advice = "see the warnings above" if approve else "add --approve"
        summary += f" {output.count(statuses['draft'], 'draft')} will not be found until approved: {advice}."
    return summary


@docs.command()
def add(
    paths: Annotated[list[Path], typer.Argument(help="Markdown, text, HTML, PDF or DOCX.", readable=False)],
    approve: Annotated[bool, typer.Option("--approve", help="Approve those that hold no credential.")] = False,
    group: Annotated[list[str] | None, typer.Option("--group", "-g", help="Who may read them. Repeatable.")] = None,
    everyone: Annotated[bool, typer.Option("--everyone", help="Lift the groups of stored documents.")] = False,
    root: Annotated[
        Path | None, typer.Option(exists=True, file_okay=False, help="Ids are paths from here, not the current folder.")
    ] = None,
    wait: Annotated[bool, typer.Option(help="With --approve, wait until they can be found.")] = True,
    encoding: Encoding = None,
    as_json: AsJson = False,
) -> None:
    """Add files and folders as drafts, skipping what has not changed."""
    chosen_groups(group, everyone, [])
    files = name_files(paths, root)
    if not files:
        raise InvalidRequestError("There are no Markdown, text, HTML, PDF or DOCX files there.")
    client = connect()
    loader, results = Loader(client, approve, group, everyone, encoding), []
    for number, (path, document_id) in enumerate(files, 1):
        results.append(loader.load(path, document_id))
        _show_progress(results[-1], number, len(files))
    approved = {result.id for result in results if result.status == "approved"}
    if approve and wait and approved and _can_index(client):
        listed = client.paginate(client.list_documents, limit=1000)
        if waiting := [document.id for document in listed if document.id in approved and not document.indexed]:
            output.warn(f"Indexing {output.count(len(waiting), 'document')}.")
        with output.remarking_if_slow(_SLOW):
            for document_id in waiting:
                client.wait_until_indexed(document_id, timeout=1800)
    output.report({"items": [asdict(result) for result in results]}, as_json, _summary(results, approve))
    if failed := sum(result.error is not None for result in results):
        raise InvalidRequestError(f"{output.count(failed, 'file')} of {len(results)} could not be added; see above.")


def _serving(document: Document) -> str:
    if document.approved_version is None:
        return ""
    return f"{document.approved_version}{'' if document.indexed else ' (indexing)'}"


@docs.command("list")
def list_documents(status: Annotated[DocumentStatus | None, typer.Option()] = None, as_json: AsJson = False) -> None:
    """List documents."""
    client = connect()
    found = sorted(client.paginate(client.list_documents, status=status), key=lambda document: document.id)
    rows = ((d.id, output.brief(d.title, 60), d.status, d.version, _serving(d), ", ".join(d.groups)) for d in found)
    output.print_list(found, as_json, ("id", "title", "status", "latest", "serving", "groups"), rows, "No documents.")


@docs.command()
def get(document_id: str, as_json: AsJson = False) -> None:
    """Show a document, with its text."""
    document = connect().get_document(document_id)
    if as_json:
        output.print_json(document)
    else:
        output.print_fields({**dict(document), "text": None})
        output.say(f"\n{(document.text or '').rstrip()}")


@docs.command()
def approve(
    document_id: str,
    etag: Annotated[str | None, typer.Option(help="From `docs get`: approve only the version that you read.")] = None,
    wait: Annotated[bool, typer.Option(help="Wait until it can be found.")] = True,
    as_json: AsJson = False,
) -> None:
    """Approve a document's latest version, and wait until it can be found."""
    client = connect()
    document = client.approve_document(document_id, client.get_document(document_id).etag if etag is None else etag)
    for warning in document.warnings:
        output.warn(f"warning: {warning}")
    with output.remarking_if_slow(_SLOW):
        document = client.wait_until_indexed(document_id) if wait and _can_index(client) else document
    output.report(document, as_json, f"Approved version {document.version}.")


@docs.command()
def revoke(document_id: str, yes: Yes = False, as_json: AsJson = False) -> None:
    """Take a document out of search at once. Its latest version can be approved again."""
    output.confirm(f"Take {document_id} out of search? Only its latest version is kept.", yes)
    output.report(connect().revoke_document(document_id), as_json, f"Revoked {document_id}.")


@docs.command()
def delete(document_id: str, yes: Yes = False, as_json: AsJson = False) -> None:
    """Delete a document, with every version."""
    client = connect()
    document = client.get_document(document_id)
    output.confirm(f"Delete {document_id} ({output.brief(document.title, 60)}) with every version?", yes)
    client.delete_document(document_id, if_match=document.etag)
    output.report({"deleted": document_id}, as_json, f"Deleted {document_id}.")


def register(app: typer.Typer) -> None:
    app.add_typer(docs, name="docs")
