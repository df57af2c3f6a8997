"""Pool the folders of several runs."""

import logging
import re
from collections.abc import Sequence
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from relsmart.model.basis import Basis
from relsmart.model.bulk import bulk
from relsmart.model.ledger import Cell, CellTallies, FullTallies, Ledger, SeededCell
from relsmart.model.manifest import Manifest, Sweep, conflicts
from relsmart.planning.planner import planned_basis
from relsmart.store import records
from relsmart.store.basis_file import write_basis
from relsmart.store.contents import read_folder, upgrade
from relsmart.store.folder import check_layout, check_writable, clear_leftovers
from relsmart.store.lease import holder, lease
from relsmart.store.manifest_file import run_command, write_manifest, write_spec
from relsmart.store.shards import compact, copy_new_blocks, set_aside, shard_names
from relsmart.store.storage import FolderLike, Storage
from relsmart.store.stored_tables import losses, read_tables, shortfall, tables_of, write_figure, write_tables
from relsmart.tables.analysis import Analysis
from relsmart.tables.results import Results
from relsmart_core.errors import InputError

log = logging.getLogger("relsmart")


class _Source(NamedTuple):
    """A folder that has been read and found fit to merge. `numpy` has the versions that drew its tallies."""

    storage: Storage
    analysis: Analysis
    runs: list[dict[str, Any]]
    damaged_shards: list[str]
    numpy: frozenset[str]


@bulk()
def merge(folders: Sequence[FolderLike], out: FolderLike) -> Results:
    """Pool folders into `out`, which may be one of them. Different seeds add; the same block counts once.

    Another NumPy may draw a block differently. Then `out` keeps its own copy, or else takes the one from the
    folder with the newest NumPy, in whatever order the folders are given.

    Raises `InputError`, and writes nothing, if they measured different things under one name.
    """
    if isinstance(folders, str | PathLike) or not folders:
        raise InputError(f"Got folders = {folders!r}; give a list of results folders.")
    target = Storage(out)
    check_layout(target)
    given = {_address(storage): storage for storage in map(Storage, folders)}
    read = {address: _read_idle(storage) for address, storage in given.items() if address != _address(target)}
    others = list(read.values())
    with lease(target) as writer:
        own = None
        if check_writable(target) is not None or _address(target) in given or shard_names(target):
            own = read[_address(target)] = _read(target)
            if missing := _missing_tallies(own):  # its tables would be replaced by poorer ones
                raise InputError(missing)
        sources = [read[address] for address in dict.fromkeys([*given, *read])]
        manifest = _pooled_manifest(sources, target)
        _check_blocks(sources)
        for missing in filter(None, map(_missing_tallies, others)):
            log.warning("%s", missing)
        earlier_tables = read_tables(target)

        ledger = own.analysis.ledger if own else Ledger()
        if own is None:  # a folder with shards and no manifest could not be merged into again
            write_manifest(writer, manifest)
        else:
            upgrade(writer, own.analysis)
        run = records.record_run(writer, manifest, "merge", [source.runs for source in others])
        clear_leftovers(writer)
        for name in own.damaged_shards if own else ():
            set_aside(writer, name)
        for source in sorted(others, key=_preference, reverse=True):
            copy_new_blocks(source.storage, writer, ledger)
        analysis = _pooled_analysis(manifest, ledger, sources)
        write_basis(writer, manifest, analysis.basis)
        write_manifest(writer, manifest)
        write_spec(writer, manifest)
        compact(writer)
        records.write_failures(writer, analysis.failures)
        history = records.extend_history(writer, analysis.fit_tables["fits"], run=run, rounds=analysis.basis.rounds)
        results = analysis.results(str(target), history)
        if lost := losses(earlier_tables, tables_of(results)):
            log.warning("The pooled tables hold less than those that %s had (%s). No tally was deleted.", target, lost)
        write_tables(writer, tables_of(results))
        write_figure(writer, results)
    return results


def _address(storage: Storage) -> str:
    """The same for every way to spell one folder."""
    return str(storage.base or storage)


def _read_idle(storage: Storage) -> _Source:
    if (who := holder(storage)) is not None:
        raise InputError(f"{storage} is busy: {who} is writing to it. Merge when it has finished.")
    return _read(storage)


def _read(storage: Storage) -> _Source:
    analysis, damaged = read_folder(storage)
    runs = records.read_runs(storage, strict=True)
    return _Source(storage, analysis, runs, damaged, frozenset(records.numpy_versions(runs)))


def _pooled_analysis(manifest: Manifest, ledger: Ledger, sources: list[_Source]) -> Analysis:
    """Finished folders bring their own bases. If one is unfinished, the planner says what the pool still lacks."""
    failures = sorted({failure for source in sources for failure in source.analysis.failures})
    bases = [source.analysis.basis for source in sources]
    replaced = [
        {key for key, own in source.analysis.ledger.items() if type(own) is not type(ledger.get(key, own))}
        for source in sources
    ]  # a raced cell and one of format 1 number their blocks differently
    basis = Basis({}, rounds=max(basis.rounds for basis in bases))
    if failures or any(replaced) or any(basis.unsettled for basis in bases):
        basis = planned_basis(manifest.sweeps, ledger, failures)
    if basis.unsettled or not basis.used:
        for other, gone in zip(bases, replaced, strict=True):
            basis = basis.also_using({key: blocks for key, blocks in other.used.items() if key not in gone})
    return Analysis(manifest, ledger, basis.within(ledger), failures)


def _missing_tallies(source: _Source) -> str:
    """A message if the folder's tables rest on tallies that it does not have, and else nothing."""
    storage, analysis = source.storage, source.analysis
    lost = analysis.basis.unsettled and shortfall(
        storage, analysis.results(str(storage), records.read_history(storage))
    )
    if not lost:
        return ""
    return (
        f"The tables in {storage} hold more than its shards give, and pooled tables lack the same ({lost}). "
        f"Restore its shards, or complete it with `{run_command(storage)}`, and merge again."
    )


def _preference(source: _Source) -> tuple[list[int], list[str]]:
    """Greatest for the folder whose copy of a block is kept. The shards' names, which are hashes, break a tie."""
    releases = ([int(number) for number in re.findall(r"\d+", version)] for version in source.numpy)
    return max(releases, default=[]), shard_names(source.storage)


def _pooled_manifest(sources: list[_Source], target: Storage) -> Manifest:
    sweeps: list[Sweep] = []
    for source in sources:
        manifest = source.analysis.manifest.rebased(source.storage.base, target.base)
        sweeps += [sweep for sweep in manifest.sweeps if sweep not in sweeps]
        if clashes := conflicts(Manifest(manifest.name, tuple(sweeps)).titles()):
            raise InputError(
                f"{source.storage} conflicts with an earlier folder on {clashes[0]}: the plug-in, input file, sampler "
                "or algorithm version differs. Run one of them again so that they match."
            )
    return Manifest(sources[0].analysis.manifest.name, tuple(sorted(sweeps, key=lambda sweep: sweep.seed)))


def _check_blocks(sources: list[_Source]) -> None:
    """The same block must have come out the same everywhere, unless another NumPy drew it or only one folder races."""
    longest: dict[SeededCell, _Source] = {}
    versions = set[str]()
    for source in sources:
        for key, cell_tallies in source.analysis.ledger.items():
            earlier = longest.setdefault(key, source)
            other = earlier.analysis.ledger[key]
            if type(other) is not type(cell_tallies):
                continue
            if other is not cell_tallies and not _same_tallies(cell_tallies, other):
                if len(source.numpy | earlier.numpy) < 2 or not _same_trials(cell_tallies, other):
                    raise InputError(
                        f"{source.storage} conflicts with {earlier.storage} on cell {Cell(*key[1:])}: the same block "
                        f"of seed {key[0]} has different tallies, and no difference in NumPy explains it. Compare the "
                        f"package versions in their {records.RUNS}, or give each machine its own seed."
                    )
                versions |= source.numpy | earlier.numpy
            if cell_tallies.blocks > other.blocks:
                longest[key] = source
    if versions:
        log.warning(
            "NumPy %s drew some blocks differently. One copy of each is kept, so the estimates and intervals stay "
            "valid. Give each machine its own seed to make its trials count.",
            " and ".join(sorted(versions)),
        )


def _same_tallies(first: CellTallies, second: CellTallies) -> bool:
    shared, same_targets = min(first.blocks, second.blocks), len(first.targets) == len(second.targets)
    if isinstance(first, FullTallies) and isinstance(second, FullTallies):
        return same_targets and (not shared or bool(np.allclose(first.sums[:shared], second.sums[:shared], 1e-7)))
    if not shared:
        return True
    return same_targets and all(np.allclose(first.block(b), second.block(b), 1e-7) for b in range(shared))


def _same_trials(first: CellTallies, second: CellTallies) -> bool:
    """Whether both are samples of the same sizes, so that only their random numbers differ."""
    if first.provenance.method == "exact" or len(first.targets) != len(second.targets):
        return False
    shared = min(first.blocks, second.blocks)
    return bool(np.array_equal(first.trials[:shared], second.trials[:shared]))
