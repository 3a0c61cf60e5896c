"""A daemon that is stopped and started again."""

import signal

from tests.support.harness import FAR, PATIENCE, RDMACTL, Daemon, run


class Host:
    """One daemon after the other, on the same socket and folder."""

    def __init__(self, folder):
        self.shm_dir = folder / "shm"
        self.shm_dir.mkdir()
        self.target = f"unix:{folder}/rdmad.sock"
        self.flags = ()
        self.daemon = None

    def start(self):
        self.daemon = Daemon(*self.flags, listen=self.target, shm_dir=self.shm_dir)
        return self.daemon

    def stop(self, how=signal.SIGTERM):
        """Returns its log. Its clients live on."""
        daemon, self.daemon = self.daemon, None
        daemon.process.send_signal(how)
        status = daemon.process.wait(PATIENCE)
        print(daemon.log())
        assert status == (-9 if how == signal.SIGKILL else 0)
        return daemon.log()

    def restart(self, how=signal.SIGTERM):
        self.stop(how)
        return self.start()

    def send(self, *numbers, name="cam"):
        """From a sender that is connected for just these. Each is its frame's counter and text."""
        daemon = self.daemon
        near = daemon.get(name)
        if near.HasField("remote"):
            near = daemon.reset(name)
        far = daemon.create("out", FAR, transport=near.transport)
        daemon.connect(name, remote=far.local)
        daemon.connect("out", remote=near.local)
        for number in numbers:
            daemon.send("out", payload=b"%d" % number, immediate=number << 8)
        daemon.delete("out")

    def files(self, pattern="*"):
        return sorted(self.shm_dir.glob(f"rdmad-state-*/{pattern}"))

    def leftovers(self, *arguments):
        return run(RDMACTL, "leftovers", f"--shm-dir={self.shm_dir}", *arguments)
