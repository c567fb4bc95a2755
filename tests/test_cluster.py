import multiprocessing
import os
import socket
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pandas as pd
import pytest
from distributed import Client, LocalCluster
from sameness import assert_same_result

import factions as fx
from factions.runtime import cluster as clusters
from factions.runtime.progress import Progress
from factions.runtime.scope import within
from factions.runtime.tasks import Shared, spread

KARATE = fx.example("karate")


def start_cluster(n_workers):
    return LocalCluster(
        n_workers=n_workers,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
        silence_logs=50,
    )


@pytest.fixture(scope="module")
def client():
    with start_cluster(2) as cluster, Client(cluster, set_as_default=False) as connection:
        yield connection


@pytest.fixture(scope="module")
def roomy():
    return fx.models.planted_sbm(900, 4, mean_degree=10, contrast=20).sample()


def tasks_run(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


@pytest.mark.parametrize(
    ("method", "options"),
    [
        (fx.sbm, {"restarts": 3}),
        (fx.sbm, {"k": range(1, 3), "criterion": "cv", "restarts": 1}),
        (fx.mmsb, {"k": range(2, 4), "restarts": 2}),
        (fx.agm, {"restarts": 2}),
        (fx.bigclam, {"restarts": 2, "prior": fx.Prior(k=2)}),
        (fx.girvan_newman, {}),
    ],
)
def test_results_equal_the_local_ones(client, method, options):
    before, local = tasks_run(client), method(KARATE, **options)  # first, or every worker would compile too
    assert_same_result(method(KARATE, executor=client, **options), local)
    assert tasks_run(client) > before


@pytest.mark.parametrize("samples", [None, 600])
def test_betweenness_equals_the_local_one(client, roomy, samples):
    before = tasks_run(client)
    found = fx.edge_betweenness(roomy, samples=samples, executor=client.get_executor())
    assert found.equals(fx.edge_betweenness(roomy, samples=samples))
    assert tasks_run(client) > before + 1


@pytest.mark.usefixtures("few_folds")
def test_answers_equal_the_local_ones(client):
    fit = fx.sbm(KARATE, 2, restarts=1)
    for ask in (
        lambda **where: fx.assess(KARATE, KARATE.truth, permutations=50, **where).table,
        lambda **where: fx.stability(fit, runs=2, **where).nodes,
        lambda **where: fx.check_fit(fit, draws=6, **where).table,
        lambda **where: fx.suggest_edges(fit, **where),
        lambda **where: fx.compare(KARATE, k=1, **where).table.drop(columns="seconds"),
    ):
        before, local = tasks_run(client), ask()
        pd.testing.assert_frame_equal(ask(executor=client), local, check_exact=True)
        assert tasks_run(client) > before + 1


def test_the_command_line_takes_an_address(client, shell):
    words = "sbm", "--example", "karate", "--json"
    assert shell(*words, "--scheduler", client.scheduler.address).stdout == shell(*words).stdout != ""


def test_each_worker_is_sent_the_graph_once_a_stage_and_then_drops_it(client):
    def count_arrivals():
        class Counting(dict):
            arrivals = 0

            def __setitem__(self, name, parcel):
                self.arrivals += 1
                super().__setitem__(name, parcel)

        clusters._parcels = Counting()

    client.run(count_arrivals)
    before = tasks_run(client)
    fx.mmsb(fx.example("sampson"), restarts=1, executor=client)  # several batches of values of k
    assert tasks_run(client) > before + 30
    counts = client.run(lambda: (clusters._parcels.arrivals, len(clusters._parcels)))
    assert list(counts.values()) == [(2, 0), (2, 0)]  # for all the trials of k, and for the final fit


def test_blas_has_one_thread_on_a_worker(client):
    with clusters.connected(client) as cluster, within(cluster=cluster):
        assert set(spread(blas_threads, Shared(None), range(4), None, Progress("", 4, False))) == {1}


def blas_threads(shared, item):
    from factions.runtime.workers import _blas

    return max((library["num_threads"] for library in _blas(True).select(user_api="blas").info()), default=1)


def test_a_time_limit_reaches_the_workers(client):
    result = fx.sbm(KARATE, 2, restarts=20_000, time_limit=0.5, executor=client)
    assert (result.k, result.converged) == (2, False)


def test_another_version_on_a_worker_is_refused(client):
    client.run(lambda: setattr(clusters, "__version__", "0.0.0"))
    try:
        with pytest.raises(fx.InputError, match=r"A worker has factions 0\.0\.0"):
            fx.sbm(KARATE, executor=client)
    finally:
        client.run(lambda: setattr(clusters, "__version__", fx.__version__))


@pytest.mark.parametrize("n_killed", [1, 2])
def test_a_run_survives_killed_workers(client, roomy, n_killed):
    import psutil

    client.wait_for_workers(2)
    pids, before = list(client.run(os.getpid).values()), tasks_run(client)
    with ThreadPoolExecutor(1) as background:
        running = background.submit(fx.sbm, roomy, restarts=12, executor=client)
        while tasks_run(client) < before + 2 and not running.done():
            time.sleep(0.01)
        assert not running.done()
        for pid in pids[:n_killed]:
            psutil.Process(pid).kill()
        assert_same_result(running.result(timeout=120), fx.sbm(roomy, restarts=12))


def test_plain_executors_give_the_same_results(roomy):
    expected = fx.bigclam(KARATE, restarts=3), fx.edge_betweenness(roomy)
    for executor in (ThreadPoolExecutor(2), ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))):
        with executor:
            assert_same_result(fx.bigclam(KARATE, restarts=3, executor=executor), expected[0])
            assert fx.edge_betweenness(roomy, executor=executor).equals(expected[1])


def test_an_address_where_nothing_listens(shell, monkeypatch):
    monkeypatch.setattr("factions.runtime.cluster._CONNECT_SECONDS", 0.5)
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{own.getsockname()[1]}"
    began = time.monotonic()
    run = shell("sbm", "--example", "karate", "--scheduler", address)
    assert time.monotonic() - began < 15
    assert run.exit_code == 2
    assert f"No Dask scheduler answers at '{address}'" in run.stderr


@pytest.mark.usefixtures("threads_on_small_networks_too")
def test_a_scheduler_without_workers(monkeypatch, capsys):
    monkeypatch.setattr(clusters, "_WORKER_SECONDS", 0.3)
    with start_cluster(0) as cluster, pytest.raises(fx.InputError, match=r"has no workers.*dask worker"):
        fx.sbm(KARATE, executor=cluster.scheduler_address)
    assert "Waiting up to" in capsys.readouterr().err


def test_dask_is_not_installed(client, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(fx.InputError, match=r'pip install "factions\[cluster\]"'):
        fx.sbm(KARATE, executor=client.scheduler.address)


@pytest.mark.parametrize("executor", [4, "", object()])
def test_what_is_no_executor(executor):
    with pytest.raises(fx.InputError, match="executor takes"):
        fx.sbm(KARATE, executor=executor)
