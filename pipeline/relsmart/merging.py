"""Pool the folders of several runs."""

from collections.abc import Sequence

import numpy as np

from relsmart import records
from relsmart.analysis import Analysis
from relsmart.bulk import bulk
from relsmart.lease import holder, lease
from relsmart.ledger import Cell, Ledger
from relsmart.manifest import Manifest, Sweep, conflicts, read_manifest, write_manifest, write_spec
from relsmart.results import TABLES, Results
from relsmart.session import write_figure
from relsmart.shards import compact, copy_shards, read_ledger
from relsmart.storage import FolderLike, Storage
from relsmart_core.errors import InputError


@bulk()
def merge(folders: Sequence[FolderLike], out: FolderLike) -> Results:
    """Pool folders into `out`, which may be one of them. Different seeds add; the same block counts once.

    Raises `InputError`, and writes nothing, if they measured different things under one name.
    """
    if isinstance(folders, str) or not folders:
        raise InputError(f"Got folders = {folders!r}; give a list of results folders.")
    target = Storage(out)
    sources = list({str(storage): storage for storage in map(Storage, folders)}.values())
    if records.existing_manifest(target) is not None and str(target) not in map(str, sources):
        sources.append(target)
    manifest = _pooled_manifest(sources, target)
    _check_blocks(sources)
    others = [source for source in sources if str(source) != str(target)]
    with lease(target):
        write_manifest(target, manifest)
        write_spec(target, manifest)
        run = records.record_run(target, manifest, "merge", [records.read_runs(source) for source in others])
        for source in others:
            copy_shards(source, target)
        compact(target)
        failures = sorted({failure for source in sources for failure in records.read_failures(source)})
        analysis = Analysis.of(manifest, read_ledger(target, repair=True), failures)
        records.write_failures(target, analysis.failures)
        fits = analysis.fit_tables["fits"]
        history = records.extend_history(target, fits, run=run, rounds=analysis.planner.rounds)
        results = analysis.results(str(target), history)
        for name in TABLES:
            records.write_table(target, name, getattr(results, name))
        write_figure(target, results)
    return results


def _pooled_manifest(sources: list[Storage], target: Storage) -> Manifest:
    manifests = [read_manifest(source).rebased(source, target) for source in sources]
    sweeps: list[Sweep] = []
    for source, manifest in zip(sources, manifests, strict=True):
        if (who := holder(source)) is not None:
            raise InputError(f"{source} is busy: {who} is writing to it. Merge when it has finished.")
        sweeps += [sweep for sweep in manifest.sweeps if sweep not in sweeps]
        if clashes := conflicts(Manifest(manifest.name, tuple(sweeps)).places()):
            raise InputError(
                f"{source} conflicts with an earlier folder on {clashes[0]}: the plug-in, input file, sampler "
                "or algorithm version differs. Run one of them again so that they match."
            )
    return Manifest(manifests[0].name, tuple(sorted(sweeps, key=lambda sweep: sweep.seed)))


def _check_blocks(sources: list[Storage]) -> None:
    """The same block must have come out the same everywhere."""
    seen = Ledger()
    for source in sources:
        for key, stream in read_ledger(source).items():
            other = seen.setdefault(key, stream)
            shared = min(stream.blocks, other.blocks)
            if shared and other is not stream and not np.allclose(stream.sums[:shared], other.sums[:shared], 1e-7):
                raise InputError(
                    f"{source} conflicts with an earlier folder on cell {Cell(*key[1:])}: the same block of seed "
                    f"{key[0]} has different tallies. Compare the package versions in their {records.RUNS}, or "
                    "give each machine its own seed."
                )
            if stream.blocks > other.blocks:
                seen[key] = stream
