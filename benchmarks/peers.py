"""Other ways to run cells on two workers. `python peers.py NAME DRAWS CELLS` prints seconds, start-up apart."""

import sys
import tempfile
from time import perf_counter

import numpy as np
import sinter

from workloads import burn


def cell(draws, index):
    return burn(np.random.default_rng(index), draws)


def with_joblib(draws, cells):
    from joblib import Parallel, delayed

    with Parallel(n_jobs=2) as pool:
        pool(delayed(cell)(draws, index) for index in range(20))
        start = perf_counter()
        pool(delayed(cell)(draws, index) for index in range(cells))
        return perf_counter() - start


def with_prefect_ray(draws, cells):
    from prefect import flow, task
    from prefect.cache_policies import NO_CACHE
    from prefect_ray import RayTaskRunner

    stored = task(cell, cache_policy=NO_CACHE, persist_result=True)

    @flow(task_runner=RayTaskRunner(init_kwargs={"num_cpus": 2, "include_dashboard": False}))
    def sweep():
        stored.map(draws, range(10)).result()
        start = perf_counter()
        stored.map(draws, range(cells)).result()
        return perf_counter() - start

    return sweep()


class Burner(sinter.Sampler, sinter.CompiledSampler):
    def __init__(self, draws=0, index=0):
        self.draws, self.index = draws, index

    def compiled_sampler_for_task(self, task):
        return Burner(**task.json_metadata)

    def sample(self, suggested_shots):
        cell(self.draws, self.index)
        return sinter.AnonTaskStats(shots=1)


def with_sinter(draws, cells):
    """Timed from its first result to its last."""
    import stim

    circuit = stim.Circuit("M 0\nOBSERVABLE_INCLUDE(0) rec[-1]")
    model = circuit.detector_error_model()
    tasks = [
        sinter.Task(
            circuit=circuit, detector_error_model=model, decoder="burn", json_metadata={"draws": draws, "index": i}
        )
        for i in range(cells + 1)
    ]
    times = []
    with tempfile.TemporaryDirectory() as folder:
        sinter.collect(
            num_workers=2,
            tasks=tasks,
            custom_decoders={"burn": Burner()},
            max_shots=1,
            save_resume_filepath=f"{folder}/stats.csv",
            progress_callback=lambda progress: progress.new_stats and times.append(perf_counter()),
        )
    return times[-1] - times[0]


if __name__ == "__main__":
    print(globals()[f"with_{sys.argv[1]}"](int(sys.argv[2]), int(sys.argv[3])))
