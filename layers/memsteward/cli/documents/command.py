"""The steps of `memsteward docs add` and `approve`, as they are shown to the maintainer."""

from collections import Counter
from dataclasses import asdict
from itertools import chain
from pathlib import Path

from memsteward.cli import output
from memsteward.cli.documents.ids import FoundFiles
from memsteward.cli.documents.loading import Loaded, Loader, Options
from memsteward.cli.documents.progress import Bars
from memsteward.client import Memsteward
from memsteward.errors import InvalidRequestError
from memsteward.models.documents import Document
from memsteward.readers.isolation import IsolatedReader

SLOW = "Still indexing; it goes on if you stop this."


def _place(number: int, total: int, outcome: str) -> str:
    return f"[{number:>{len(str(total))}}/{total}] {outcome:<9}"


def _show_progress(loaded: Loaded, number: int, total: int) -> None:
    place = _place(number, total, loaded.outcome)
    line = f"{place} {loaded.path or loaded.id}: {loaded.error}" if loaded.error else f"{place} {loaded.id}"
    if loaded.groups:
        line += f", for {', '.join(loaded.groups)}"
    if loaded.reason:
        line += f" ({loaded.reason})"
    output.warn(line)
    for warning in loaded.warnings:
        output.warn(f"    warning: {warning}")


def _skipped_types(survey: FoundFiles) -> dict[str, int]:
    return dict(Counter(path.suffix.lower() or "no extension" for path in survey.skipped).most_common())


def _summary(results: list[Loaded], survey: FoundFiles, options: Options) -> str:
    outcomes, statuses = Counter(r.outcome for r in results), Counter(r.status for r in results)
    summary = (", ".join(f"{number} {outcome}" for outcome, number in sorted(outcomes.items())) or "No files") + "."
    if options.dry_run:
        summary = f"Dry run, so nothing was changed. The plan: {summary}"
    if statuses["approved"] and not options.dry_run:
        summary += f" {statuses['approved']} approved."
    if statuses["draft"] and (options.approve or not options.dry_run):
        advice = "see the warnings above" if options.approve else "add --approve"
        summary += f" {output.count(statuses['draft'], 'draft')} will not be found until approved: {advice}."
    if survey.skipped:
        types = ", ".join(f"{number} {suffix}" for suffix, number in _skipped_types(survey).items())
        summary += f" Skipped {output.count(len(survey.skipped), 'file')} of other types: {types}."
    if survey.gone and not options.prune:
        summary += f" Kept {output.count(len(survey.gone), 'document')} whose file has gone: add --prune to remove."
    return summary


def _confirm_pruning(survey: FoundFiles, yes: bool) -> None:
    for document in survey.doubtful:
        output.warn(f"Keeping {document.id}: it has no file, but may have come from elsewhere; see `docs delete`.")
    if survey.gone and not yes:
        for document in survey.gone:
            output.warn(f"Its file has gone: {document.id}")
        output.confirm(f"Delete {output.count(len(survey.gone), 'document')} with every version?", yes)


def can_index(client: Memsteward) -> bool:
    has_search = client.health().document_search
    if not has_search:
        output.warn("This deployment has no document search, so approved documents are stored but never found.")
    return has_search


def wait_until_indexed(client: Memsteward, document_id: str) -> Document:
    with Bars() as bars, bars.showing(f"Indexing {document_id}") as show:
        return client.wait_until_indexed(document_id, timeout=1800, on_progress=show)


def _wait_for_index(client: Memsteward, approved: set[str]) -> None:
    listed = client.paginate(client.list_documents, limit=1000)
    # They are indexed roughly in the order in which they were sent.
    waiting = sorted((d for d in listed if d.id in approved and not d.indexed), key=lambda d: (d.updated_at, d.id))
    if waiting:
        output.warn(f"Indexing {output.count(len(waiting), 'document')}.")
    with output.remarking_if_slow(SLOW):
        for number, document in enumerate(waiting, 1):
            wait_until_indexed(client, document.id)
            output.warn(f"{_place(number, len(waiting), 'indexed')} {document.id}")


def add_files(client: Memsteward, paths: list[Path], options: Options, *, yes: bool, wait: bool, as_json: bool) -> None:
    results, bars = [], Bars()
    with IsolatedReader() as reader:
        loader = Loader(client, reader, options, bars)
        survey = loader.survey(paths)
        if options.prune:
            _confirm_pruning(survey, yes or options.dry_run)
        gone = survey.gone if options.prune else []
        with bars:
            for number, loaded in enumerate(chain(loader.load(survey), map(loader.remove, gone)), 1):
                results.append(loaded)
                _show_progress(loaded, number, len(survey.files) + len(gone))
    approved = {result.id for result in results if result.status == "approved"}
    if options.approve and wait and approved and not options.dry_run and can_index(client):
        _wait_for_index(client, approved)
    report = {"items": list(map(asdict, results)), "skipped": _skipped_types(survey), "dry_run": options.dry_run}
    output.report(report, as_json, _summary(results, survey, options))
    if failed := sum(result.error is not None for result in results):
        raise InvalidRequestError(f"{output.count(failed, 'file')} of {len(results)} could not be added; see above.")
