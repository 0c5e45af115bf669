"""`memsteward docs`."""

from pathlib import Path
from typing import Annotated

import typer

from memsteward.cli import output
from memsteward.cli.options import AsJson, Encoding, Yes, assignments, chosen_groups, connect
from memsteward.errors import InvalidRequestError
from memsteward.models.documents import Document, DocumentStatus
from memsteward.readers import find_documents
from memsteward.readers.markdown import plain_value

docs = typer.Typer(help="Add, review, approve and revoke documents.", no_args_is_help=True)
_TYPES = "Markdown, text, HTML, PDF, DOCX, PPTX, XLSX, CSV or TSV"


@docs.command()
def add(
    paths: Annotated[list[Path], typer.Argument(help=f"Folders, or files: {_TYPES}.", readable=False)],
    approve: Annotated[bool, typer.Option("--approve", help="Approve those that need no review.")] = False,
    group: Annotated[list[str] | None, typer.Option("--group", "-g", help="Who may read them. Repeatable.")] = None,
    everyone: Annotated[bool, typer.Option("--everyone", help="Lift the groups of stored documents.")] = False,
    root: Annotated[
        Path | None, typer.Option(exists=True, file_okay=False, help="Ids are paths from here, not the current folder.")
    ] = None,
    metadata: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="Metadata for every file. Repeatable.")
    ] = None,
    after_erasure: Annotated[
        bool, typer.Option("--after-erasure", help="Store the named files although an erasure removed them.")
    ] = False,
    prune: Annotated[bool, typer.Option("--prune", help="Delete documents whose files have left the folder.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the plan, and change nothing.")] = False,
    yes: Yes = False,
    wait: Annotated[bool, typer.Option(help="With --approve, wait until they can be found.")] = True,
    encoding: Encoding = None,
    as_json: AsJson = False,
) -> None:
    """Add files and folders as drafts, skipping what has not changed.

    A file's id is its path from the current folder, or from --root. For a path outside that folder, the id starts at
    the path's last part: `/srv/handbook` gives `handbook/leave.md`. Once loaded, a folder keeps its ids wherever you
    run the command, because each document's `folder` field holds a hash of where its id starts. A checkout in
    another place counts as the same folder if more than half of its documents are unchanged.

    An edited file becomes a new version with the same groups, subjects and lifetime. A renamed file gets a new id,
    and keeps those and its metadata if its text is the same; one with groups or subjects also if half of it is. A
    revoked document stays revoked unless its text has changed; one that has no `folder` and is not Markdown or text
    stays so until `docs approve`.

    A new file gets the groups that --group last gave its folder, or else those of the documents beside or above it.
    --group for a folder leaves alone what is restricted differently within it. Where the readers are in doubt, the
    file stays a draft until `docs approve`.

    A renamed, moved or copied file keeps its groups, narrowed by its new folder's. `groups` in front matter apply if
    they narrow its readers. A folder keeps its groups even once it has been emptied. A file with the id or the exact
    text of a document that an erasure removed is skipped, and a new one that resembles it stays a draft.

    A file that cannot be read is named with the cause, its stored version stays, and the exit code is 6. Files of
    other types are counted, and hidden files, links to folders and `node_modules` are passed over.

    --prune deletes only documents that came from the folder given, and lists the others with an id under it.
    Documents without a `folder`, from the API or an earlier release, count as the folder's when some of them match
    its files; those whose ids name a missing file of a supported type are then pruned too.

    --metadata wins over front matter. A field that leaves the front matter leaves the metadata, and other stored
    fields stay. Plain numbers, `true`, `false` and `null` have those types; `1.10`, `01234` and dates stay text.
    """
    from memsteward.cli.documents.command import add_files
    from memsteward.cli.documents.loading import Options

    groups = chosen_groups(group, everyone)
    fields = {name: plain_value(value) for name, value in assignments(metadata or [])}
    if prune and not any(path.is_dir() for path in paths):
        raise typer.BadParameter("--prune needs a folder that exists")
    if not (prune or find_documents(paths)):
        raise InvalidRequestError(f"There are no {_TYPES} files there.")
    options = Options(approve, groups, root, fields, after_erasure, prune, dry_run, encoding)
    add_files(connect(), paths, options, yes=yes, wait=wait, as_json=as_json)


def _serving(document: Document) -> str:
    if document.approved_version is None:
        return ""
    return f"{document.approved_version}{'' if document.indexed else ' (indexing)'}"


@docs.command("list")
def list_documents(status: DocumentStatus | None = None, as_json: AsJson = False) -> None:
    """List documents."""
    client = connect()
    found = sorted(client.paginate(client.list_documents, status=status), key=lambda document: document.id)
    rows = ((d.id, output.brief(d.title, 60), d.status, d.version, _serving(d), ", ".join(d.groups)) for d in found)
    output.print_list(found, as_json, ("id", "title", "status", "latest", "serving", "groups"), rows, "No documents.")


@docs.command()
def get(
    document_id: str,
    version: Annotated[int | None, typer.Option(help="The version in use or the revoked one, not the latest.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show a document, with its text."""
    document = connect().get_document(document_id, version=version)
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
    from memsteward.cli.documents.command import SLOW, can_index, wait_until_indexed

    client = connect()
    if etag is None:
        etag = client.get_document(document_id, with_text=False).etag
    document = client.approve_document(document_id, etag)
    for warning in document.warnings:
        output.warn(f"warning: {warning}")
    if wait and can_index(client):
        with output.remarking_if_slow(SLOW):
            document = wait_until_indexed(client, document_id)
    output.report(document, as_json, f"Approved version {document.version}.")


@docs.command()
def revoke(document_id: str, yes: Yes = False, as_json: AsJson = False) -> None:
    """Take a document out of search at once. Its text and any draft are kept."""
    client = connect()
    document = client.get_document(document_id, with_text=False)
    output.confirm(f"Take {document_id} out of search?", yes)
    output.report(client.revoke_document(document_id, if_match=document.etag), as_json, f"Revoked {document_id}.")


@docs.command()
def reject(document_id: str, yes: Yes = False, as_json: AsJson = False) -> None:
    """Discard a document's draft. The approved or revoked version stays."""
    client = connect()
    draft = client.get_document(document_id, with_text=False)
    output.confirm(f"Delete version {draft.version} of {document_id}?", yes)
    client.reject_document(document_id, if_match=draft.etag)
    output.report({"rejected": document_id}, as_json, f"Rejected version {draft.version} of {document_id}.")


@docs.command()
def delete(document_id: str, yes: Yes = False, as_json: AsJson = False) -> None:
    """Delete a document, with every version."""
    client = connect()
    document = client.get_document(document_id, with_text=False)
    output.confirm(f"Delete {document_id} ({output.brief(document.title, 60)}) with every version?", yes)
    client.delete_document(document_id, if_match=document.etag)
    output.report({"deleted": document_id}, as_json, f"Deleted {document_id}.")
