"""Starts the daemon and rdmactl as a user would, and calls the API."""

import contextlib
import fcntl
import json
import os
import pathlib
import shutil
import signal
import subprocess
import tempfile
import time
import urllib.request

import grpc
import numpy as np
import pytest
import rdmad
from rdmad.v1 import control_pb2, control_pb2_grpc, data_pb2, data_pb2_grpc, endpoint_pb2

RDMAD = os.path.abspath("server/rdmad")
RDMACTL = os.path.abspath("client/rdmactl")
Code = grpc.StatusCode
Endpoint = endpoint_pb2.Endpoint
Link = rdmad.Link

# Only turns a hang into a failure: far beyond what an emulated, instrumented machine needs.
PATIENCE = 120

_SIDES = os.environ.get("RDMAD_TEST_SIDES", "soft@127.0.0.2,soft@127.0.0.3")
(ENGINE, NEAR), (_, FAR) = (side.split("@") for side in _SIDES.split(","))


#: ASan keeps freed memory back, so its size says nothing there.
SANITIZED = "UBSAN_OPTIONS" in os.environ


def count(small, full):
    """`full` under `tools/test --long`."""
    return full if "RDMAD_TEST_LONG" in os.environ else small


def eventually(condition):
    limit = time.monotonic() + PATIENCE
    pause = 0.002
    while not (result := condition()):
        assert time.monotonic() < limit, "the condition never held"
        # In a guest, asking takes the processor from whoever is to make it true.
        time.sleep(pause := min(2 * pause, 0.1))
    return result


@contextlib.contextmanager
def refused(code, *words):
    with pytest.raises(grpc.RpcError) as caught:
        yield
    assert caught.value.code() == code, caught.value.details()
    for word in words:
        assert word in caught.value.details()


def pattern(immediate, length):
    """What `rdmactl send` sends, from its description in the manual."""
    steps = np.arange(length // 8 + 1, dtype="<u8") * np.uint64(0x9E3779B97F4A7C15)
    return (steps + np.uint64(immediate >> 8)).tobytes()[:length]


def take_frames(stream, wanted):
    """Reads until `wanted` frames are seen or missed; returns the frames and the missed count."""
    frames, missed = [], 0
    while len(frames) + missed < wanted:
        batch = next(stream)
        frames += batch.frames
        missed += batch.missed_count
    return frames, missed


def assert_carries(sender, out, receiver, into):
    stream = receiver.watch_frames(into, include_payload=True)
    sender.send(out, payload=b"x" * 2000)
    assert take_frames(stream, 1)[0][0].payload == b"x" * 2000
    stream.cancel()


def run(*command, **options):
    options = {"capture_output": True, "text": True, "timeout": PATIENCE, **options}
    return subprocess.run(command, **options)


def start(*command, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options}
    return subprocess.Popen(command, **options)


def finish(process, status=0):
    """Waits for the end; returns the output and the errors."""
    out, error = process.communicate(timeout=PATIENCE)
    assert process.returncode == status, error
    return out, error


@contextlib.contextmanager
def paused(child):
    os.kill(child, signal.SIGSTOP)
    try:
        os.waitpid(child, os.WUNTRACED)
        yield
    finally:
        # The test may have killed it meanwhile.
        with contextlib.suppress(ProcessLookupError):
            os.kill(child, signal.SIGCONT)


def fetch(url):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(url, timeout=PATIENCE) as page:
        return page.read().decode(errors="replace")


def open_channel(target, tls=None, options=()):
    # A connection of its own, and not one that an earlier channel has left waiting to retry.
    options = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1), *options]
    if tls:
        return grpc.secure_channel(target, tls.credentials(), options)
    return grpc.insecure_channel(target, options)


class Daemon:
    """A running rdmad. Leaving its `with` block fails unless it stops cleanly, leaving no file
    but those of endpoints that it says it keeps."""

    def __init__(self, *flags, listen="127.0.0.1:0", shm_dir=None, launcher=(), program=RDMAD,
                 tls=None):
        self._own_shm_dir = shm_dir is None
        self.shm_dir = pathlib.Path(shm_dir or tempfile.mkdtemp(dir="/dev/shm"))
        self._log = tempfile.TemporaryFile(buffering=0)
        fcntl.fcntl(self._log, fcntl.F_SETFL, os.O_APPEND)
        flags += (f"--listen={listen}",) if listen else ()
        self.process = start(*launcher, program, f"--shm-dir={self.shm_dir}", *flags,
                             stderr=self._log)
        self.target = self.peer_target = self.next_address("rdmad is listening on ")
        if any(flag.startswith("--peer-listen") for flag in flags):
            self.peer_target = self.next_address("rdmad takes peers on ")
        if any(flag.startswith("--metrics") for flag in flags):
            self.metrics_target = self.next_address("rdmad serves metrics on ")
        self._tls = tls
        self._connect()

    def _connect(self):
        self.channel = open_channel(self.target, self._tls)
        self.control = control_pb2_grpc.ControlStub(self.channel)
        self.data = data_pb2_grpc.DataStub(self.channel)
        self.client = rdmad.Client(self.target, tls=self._tls)

    def reconnect(self):
        """Ends every stream that was opened through this object."""
        self.channel.close()
        self.client.close()
        self._connect()

    def next_address(self, lead):
        line = self.process.stdout.readline()
        assert line.startswith(lead), self.log()
        return line.removeprefix(lead).strip()

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        stopped_by_test = self.process.poll() is not None and self.process.returncode == -9
        self.process.terminate()
        status = self.process.wait(PATIENCE)
        self.channel.close()
        self.client.close()
        left = []
        if self._own_shm_dir and self.shm_dir.exists():
            left = list(self.shm_dir.iterdir())
            if "kept for the next start" in self.log():
                left = [path for path in left if not path.name.startswith("rdmad-state-")]
            shutil.rmtree(self.shm_dir)
        print(self.log())
        if failure is None and not stopped_by_test:
            assert (status, left) == (0, [])

    def kill(self):
        """A crash. What it leaves behind is cleared away."""
        self.process.kill()
        self.process.wait(PATIENCE)
        self.__exit__(None)

    def log(self):
        # The daemon shares the file's offset, so reading must not move that.
        log = self._log.fileno()
        return os.pread(log, os.fstat(log).st_size, 0).decode()

    def paused(self):
        """What is sent meanwhile waits in its socket."""
        return paused(self.process.pid)

    def slot_files(self):
        return sorted(self.shm_dir.glob("*/*.slots"))

    def resources(self):
        """What a refused call must leave as it was. TCP connections come and go by themselves."""
        proc = pathlib.Path(f"/proc/{self.process.pid}")
        udp = {f"socket:[{line.split()[9]}]"
               for table in ("net/udp", "net/udp6")
               for line in (proc / table).read_text().splitlines()[1:]}
        maps = (proc / "maps").read_text().splitlines()
        files = []
        for entry in (proc / "fd").iterdir():
            with contextlib.suppress(FileNotFoundError):
                files.append(os.readlink(entry))
        return {
            "files": sorted(f for f in files if f in udp or "infiniband" in f or "shm" in f),
            "mappings": sorted(line.split(maxsplit=5)[5] for line in maps if "/" in line and any(
                mark in line for mark in (".slots", ".region", "/dev/infiniband", "uverbs"))),
            "slots": self.slot_files(),
            "regions": sorted(self.shm_dir.glob("*/*.region")),
            "endpoints": self.list(),
        }

    def threads(self, prefix=""):
        """The folders in /proc of its threads whose names start so."""
        found = []
        for task in pathlib.Path(f"/proc/{self.process.pid}/task").iterdir():
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                if (task / "comm").read_text().startswith(prefix):
                    found.append(task)
        return sorted(found, key=lambda task: int(task.name))

    def footprint(self):
        """How many descriptors, threads and shared files it has, without gRPC's pools."""
        proc = pathlib.Path(f"/proc/{self.process.pid}")
        return {"descriptors": len(os.listdir(proc / "fd")),
                "threads": len(self.threads("rdmad")),
                "files": len(list(self.shm_dir.glob("*/*"))),
                "mappings": (proc / "maps").read_text().count(str(self.shm_dir))}

    def status(self, key):
        """A number from /proc/PID/status."""
        lines = pathlib.Path(f"/proc/{self.process.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(key + ":"))

    def scrape(self):
        return fetch(f"http://{self.metrics_target}/metrics")

    def metrics(self):
        """The values by their series, as the page spells those."""
        lines = (line.rsplit(" ", 1) for line in self.scrape().splitlines() if line[0] != "#")
        return {series.removeprefix("rdmad_"): float(value) for series, value in lines}

    def delete_all(self):
        for endpoint in self.list():
            self.delete(endpoint.name, force=True)

    def create(self, name, address=NEAR, options=None, **fields):
        # Any free port, so that suites can run side by side.
        options = {"udp_port": 0, **(options or {})}
        request = control_pb2.CreateEndpointRequest(
            name=name, address=address, options=options, **fields)
        return self.control.CreateEndpoint(request, timeout=PATIENCE)

    def connect(self, name, **fields):
        request = control_pb2.ConnectEndpointRequest(name=name, **fields)
        return self.control.ConnectEndpoint(request, timeout=PATIENCE)

    def dial(self, name, callee, peer_name, in_background=False, **fields):
        peer = {"target": callee.peer_target, "name": peer_name, "in_background": in_background}
        return self.connect(name, peer=peer, **fields)

    def await_link(self, name, state=Link.UP, connections=0):
        """Returns the endpoint once its link is in `state`, and has had so many `connections`."""
        def found():
            endpoint = self.get(name)
            return (endpoint.link.state == state and endpoint.link.connection_count >= connections
                    and (state != Link.UP or endpoint.state == Endpoint.RTS) and endpoint)
        return eventually(found)

    def pair(self, receiver="in", sender="out", sender_region=None, **fields):
        """Two endpoints whose connection nothing mends; `fields` are the receiver's."""
        near = self.create(receiver, **fields)
        far = self.create(sender, FAR, transport=fields.get("transport"), region=sender_region)
        self.connect(receiver, remote=far.local)
        self.connect(sender, remote=near.local)

    def get(self, name, **fields):
        request = control_pb2.GetEndpointRequest(name=name, **fields)
        return self.control.GetEndpoint(request, timeout=PATIENCE)

    def list(self):
        return self.client.list_endpoints()

    def reset(self, name, **fields):
        request = control_pb2.ResetEndpointRequest(name=name, **fields)
        return self.control.ResetEndpoint(request, timeout=PATIENCE)

    def delete(self, name, **fields):
        request = control_pb2.DeleteEndpointRequest(name=name, **fields)
        return self.control.DeleteEndpoint(request, timeout=PATIENCE)

    def reader(self, name, reader=None):
        """The stats of that reader, or of the only one. Every reader's sum must hold."""
        endpoint = self.get(name)
        for r in endpoint.readers:
            assert endpoint.stats.frame_count - r.start_sequence == (
                r.delivered_count + r.filtered_count + r.missed_count + r.pending_count)
        (found,) = (r for r in endpoint.readers if reader in (None, r.name))
        return found

    def devices(self):
        return self.control.ListDevices(control_pb2.ListDevicesRequest(), timeout=PATIENCE).devices

    def watch_endpoints(self, **fields):
        request = control_pb2.WatchEndpointsRequest(**fields)
        return self.control.WatchEndpoints(request, timeout=PATIENCE)

    def watch_frames(self, name, **fields):
        """Returns once the reader is attached."""
        request = data_pb2.WatchFramesRequest(name=name, **fields)
        stream = self.data.WatchFrames(request, timeout=PATIENCE)
        assert next(stream) == data_pb2.FrameBatch()
        return stream

    def start_send(self, name, **fields):
        return self.data.Send.future(data_pb2.SendRequest(name=name, **fields), timeout=PATIENCE)

    def send(self, name, **fields):
        return self.start_send(name, **fields).result()

    def start_stream(self, *requests):
        requests = [data_pb2.SendStreamRequest(**fields) for fields in requests]
        return self.data.SendStream(iter(requests), timeout=PATIENCE * count(1, 10))

    def await_finding(self, name, check, *words):
        """Returns the diagnosis once it has something wrong under `check`, in those words."""
        def found():
            diagnosis = self.client.diagnose(name)
            print(diagnosis.findings)
            return any(f.check == check and f.severity >= f.WARNING
                       and all(word in f.text for word in words)
                       for f in diagnosis.findings) and diagnosis
        return eventually(found)

    def await_cause(self, name, check, *words):
        diagnosis = self.await_finding(name, check, *words)
        assert diagnosis.cause == check
        assert all(word in diagnosis.summary for word in words)
        return diagnosis

    def await_error(self, name):
        return eventually(lambda: self.get(name).error)

    def ctl(self, *arguments, **options):
        return run(RDMACTL, f"--server={self.target}", *arguments, **options)

    def start_ctl(self, *arguments, launcher=(), **options):
        # A suite that was started in the background inherits an ignored SIGINT.
        return start(*launcher, "env", "--default-signal", RDMACTL, f"--server={self.target}",
                     *arguments, **options)

    def start_pattern(self, name, frames, size, *flags):
        return self.start_ctl("send", name, f"--from={FAR}", f"--count={frames}", f"--size={size}",
                              *flags)

    def ctl_json(self, *arguments, status=0):
        result = self.ctl("--json", *arguments)
        assert result.returncode == status, result.stderr
        return json.loads(result.stdout)
