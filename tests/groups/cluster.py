"""A Dask scheduler in this process, with workers in processes of their own."""

import sys

import distributed

from tests.support.harness import PATIENCE, eventually, start


class Cluster:
    def __init__(self, folder, host="127.0.0.1"):
        self._folder, self._workers = folder, []
        self._scheduler = distributed.LocalCluster(n_workers=0, host=host, scheduler_port=0,
                                                   dashboard_address=f"{host}:0", protocol="tcp://")
        self.client = distributed.Client(self._scheduler, timeout=PATIENCE)

    def add_worker(self, host="127.0.0.1", launcher=()):
        with open(self._folder / f"worker-{len(self._workers)}.log", "w") as log:
            self._workers.append(start(
                *launcher, sys.executable, "-m", "distributed.cli.dask_worker",
                self._scheduler.scheduler_address, f"--host={host}", "--nthreads=1", "--no-nanny",
                "--no-dashboard", f"--dashboard-address={host}:0",
                f"--local-directory={self._folder}", stdout=log, stderr=log))
        return self._workers[-1]

    def await_workers(self, wanted):
        eventually(lambda: len(self.client.nthreads()) == wanted)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for worker in self._workers:
            worker.kill()
            worker.wait()
        self.client.close()
        self._scheduler.close()
        for log in sorted(self._folder.glob("worker-*.log")):
            print(log.read_text())
