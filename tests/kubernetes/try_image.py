"""Runs the image with podman as the chart's pod would run, with a reader in a second container.

try-image starts it.
"""

import json
import pathlib
import subprocess
import sys
import tempfile
import time

import yaml

CHART = pathlib.Path(__file__).parents[2] / "deploy/chart"
VALUES = {"loopbackPort": 0, "config": {"endpoints": [
    {"name": "cam", "address": "127.0.0.2", "groups": ["g"]}]}}


def output_of(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, (command, done.stdout, done.stderr)
    return done


def try_image(archive, work, shared):
    (work / "values.json").write_text(json.dumps(VALUES))
    made = {each["kind"]: each for each in yaml.safe_load_all(output_of(
        "helm", "template", "try", CHART, f"--values={work}/values.json").stdout)}
    (work / "config").mkdir()
    (work / "config/rdmad.yaml").write_text(made["ConfigMap"]["data"]["rdmad.yaml"])
    (pod,) = made["DaemonSet"]["spec"]["template"]["spec"]["containers"]
    security, (variable,) = pod["securityContext"], pod["env"]
    folder = pod["volumeMounts"][0]["mountPath"]

    # It keeps all that it has in `work`, and leaves the host's cgroups and network alone.
    podman = ["podman", f"--root={work}/root", f"--runroot={work}/run", f"--tmpdir={work}/tmp",
              "--storage-driver=vfs", "--runtime=crun", "--cgroup-manager=cgroupfs",
              "--events-backend=none"]
    output_of(*podman, "load", f"--input={archive}")
    run = [*podman, "run", "--pull=never", "--cgroups=disabled", "--network=none", "--read-only",
           # By default it raises these, which not every host allows.
           "--ulimit=nofile=1024:1024", "--ulimit=nproc=4096:4096",
           "--cap-drop=all", "--security-opt=no-new-privileges",
           f"--env={variable['name']}={variable['value']}"]

    def start_daemon(name):
        output_of(*run, "--detach", "--timeout=300", f"--name={name}",
                  f"--volume={shared}:{folder}", f"--volume={work}/config:/run/config:ro",
                  f"--user={security['runAsUser']}:{security['runAsGroup']}",
                  *(f"--cap-add={each}" for each in security["capabilities"]["add"]),
                  pod["image"], *pod["command"])
        probe = [*podman, "exec", name, *pod["startupProbe"]["exec"]["command"]]
        deadline = time.monotonic() + 60
        while subprocess.run(probe, capture_output=True).returncode:
            assert time.monotonic() < deadline, output_of(*podman, "logs", name)

    try:
        start_daemon("old")
        output_of(*podman, "exec", "old", "rdmactl", "send", "cam", "--from=127.0.0.3",
                  "--count=500")
        output_of(*podman, "stop", "old")
        start_daemon("new")
        # As a worker of deploy/dask-workers.yaml.
        read = output_of(*run, f"--user=1000:{security['runAsGroup']}",
                         f"--volume={shared}:{folder}:ro", pod["image"], "rdmactl", "--json",
                         "watch", "cam", "--group=g", "--verify", "--quiet", "--count=500")
        assert json.loads(read.stdout)["frameCount"] == 500, read.stdout
        assert "inside the stream" not in read.stderr, read.stderr
        assert output_of(*run, pod["image"], "id", "-u").stdout.strip() == "14791"
    finally:
        subprocess.run([*podman, "rm", "--all", "--force", "--time=0"], capture_output=True)
    print("500 frames have outlived their container, and another has read them in place")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, \
            tempfile.TemporaryDirectory(dir="/dev/shm") as memory:
        pathlib.Path(memory).chmod(0o755)
        try_image(sys.argv[1], pathlib.Path(scratch), memory)
