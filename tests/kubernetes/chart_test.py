"""The Helm chart, installed into kube-apiserver and etcd on loopback. No pod runs."""

import json
import pathlib
import shutil
import ssl
import urllib.error
import urllib.request

import pytest
import yaml

from tests.support.harness import PATIENCE, RDMAD, eventually, run, start

SERVER = "https://127.0.0.1:6443"
WORKLOADS = "/apis/apps/v1/namespaces/default/daemonsets"
MONITORING = "/apis/monitoring.coreos.com/v1/namespaces/default"
EVERYTHING = {"tls": {"secretName": "certificates"},
              "metrics": {"enabled": True, "operator": True, "labels": {"release": "watching"}},
              "capabilities": ["NET_RAW"], "resources": {"limits": {"memory": "4Gi"}},
              "nodeSelector": {"daq": "yes"}, "tolerations": [{"operator": "Exists"}],
              "config": {"limits": {"memory_bytes": 3_000_000_000},
                         "endpoints": [{"name": "cam", "groups": ["g"], "slot_bytes": 8388608}]}}


class Kubernetes:
    def __init__(self, folder):
        self.folder = folder
        # Helm warns of links, which Bazel's files are.
        self.chart = shutil.copytree("deploy/chart", folder / "chart")
        for name in ("ca", "tls"):
            run("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", f"/CN={name}",
                "-addext", "subjectAltName=IP:127.0.0.1", "-out", f"{name}.crt", "-keyout",
                f"{name}.key", cwd=folder, check=True)
        (folder / "tokens").write_text("secret,admin,1,system:masters\n")
        self._opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(
                context=ssl.create_default_context(cafile=folder / "tls.crt")))

    def call(self, path, body=None):
        request = urllib.request.Request(SERVER + path, body and json.dumps(body).encode(), {
            "Authorization": "Bearer secret", "Content-Type": "application/json"})
        try:
            with self._opener.open(request, timeout=PATIENCE) as response:
                return json.load(response)
        except urllib.error.HTTPError as error:
            raise AssertionError(error.read()) from None

    def has(self, path):
        try:
            return self.call(path)
        except (OSError, AssertionError):
            return None

    def helm(self, verb, name, values):
        (self.folder / "values.json").write_text(json.dumps(values))
        return run("helm", *verb.split(), name, self.chart, f"--values={self.folder}/values.json",
                   f"--kube-apiserver={SERVER}", "--kube-token=secret",
                   f"--kube-ca-file={self.folder}/tls.crt", "--kubeconfig=/dev/null")

    def install(self, name, values):
        """Returns the DaemonSet as the server has it."""
        done = self.helm("upgrade --install", name, values)
        assert done.returncode == 0 and "unknown field" not in done.stderr, done.stderr
        return self.call(f"{WORKLOADS}/{name}")

    def try_pod(self, template):
        """A pod is checked for more than its template is."""
        self.call("/api/v1/namespaces/default/pods?dryRun=All&fieldValidation=Strict",
                  {"metadata": {"name": "one"}, "spec": template["spec"]})

    def define(self, kind):
        """Stands in for the Prometheus Operator's definition, and takes any fields."""
        plural = kind.lower() + "s"
        self.call("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", {
            "metadata": {"name": f"{plural}.monitoring.coreos.com"},
            "spec": {"group": "monitoring.coreos.com", "scope": "Namespaced",
                     "names": {"kind": kind, "plural": plural},
                     "versions": [{"name": "v1", "served": True, "storage": True, "schema": {
                         "openAPIV3Schema": {"type": "object",
                                             "x-kubernetes-preserve-unknown-fields": True}}}]}})
        eventually(lambda: self.has(f"{MONITORING}/{plural}"))


@pytest.fixture(scope="module")
def kubernetes(isolation, tmp_path_factory):
    if not all(map(shutil.which, ("etcd", "helm", "kube-apiserver"))):
        pytest.skip("etcd, helm and kube-apiserver come from conda-forge")
    folder = tmp_path_factory.mktemp("kubernetes")
    cluster = Kubernetes(folder)
    etcd = "http://127.0.0.1:2379"
    commands = (
        ["etcd", "--data-dir=etcd", f"--listen-client-urls={etcd}",
         f"--advertise-client-urls={etcd}", "--listen-peer-urls=http://127.0.0.1:2380"],
        ["kube-apiserver", f"--etcd-servers={etcd}", "--bind-address=127.0.0.1",
         "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
         "--tls-cert-file=tls.crt", "--tls-private-key-file=tls.key", "--token-auth-file=tokens",
         "--service-account-issuer=test", "--service-account-key-file=ca.key",
         "--service-account-signing-key-file=ca.key", "--service-cluster-ip-range=198.18.0.0/24",
         "--disable-admission-plugins=ServiceAccount"])
    with open(folder / "log", "w") as log, pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(folder))
        servers = [start(*command, cwd=folder, stdout=log, stderr=log) for command in commands]
        try:
            eventually(lambda: cluster.has("/api/v1/namespaces/default")
                       or any(server.poll() is not None for server in servers))
            cluster.define("PodMonitor")
            cluster.define("PrometheusRule")
            yield cluster
        finally:
            for server in servers:
                server.kill()
                server.wait()
            print((folder / "log").read_text()[-3000:])


def check_config(kubernetes, name):
    """Returns what rdmad says of it."""
    text = kubernetes.call(f"/api/v1/namespaces/default/configmaps/{name}")["data"]["rdmad.yaml"]
    path = kubernetes.folder / "rdmad.yaml"
    path.write_text(text.replace("/run/tls", str(kubernetes.folder)))
    pathlib.Path("/dev/shm/rdmad").mkdir(exist_ok=True)
    checked = run(RDMAD, f"--config={path}", "--check")
    assert checked.returncode == 0, checked.stderr
    return checked.stdout, yaml.safe_load(text)


def test_by_default_nothing_faces_the_network(kubernetes):
    template = kubernetes.install("plain", {})["spec"]["template"]
    kubernetes.try_pod(template)
    (container,) = template["spec"]["containers"]
    assert container["image"].endswith(":" + pathlib.Path("VERSION").read_text().strip())
    assert container["resources"]["limits"] == {"rdma/hca_shared_devices_a": "1"}
    assert template["spec"]["hostNetwork"] and "ports" not in container
    said, config = check_config(kubernetes, "plain")
    assert "listeners: 2, endpoints: 0" in said and not {"metrics", "insecure"} & config.keys()


def test_with_everything(kubernetes):
    template = kubernetes.install("all", EVERYTHING)["spec"]["template"]
    kubernetes.try_pod(template)
    (container,) = template["spec"]["containers"]
    assert container["securityContext"]["capabilities"]["add"] == ["IPC_LOCK", "NET_RAW"]
    assert container["resources"]["limits"].keys() == {"memory", "rdma/hca_shared_devices_a"}
    assert "listeners: 3, endpoints: 1" in check_config(kubernetes, "all")[0]
    monitor = kubernetes.call(f"{MONITORING}/podmonitors/all")
    assert monitor["spec"]["selector"]["matchLabels"] == template["metadata"]["labels"]
    assert monitor["spec"]["podMetricsEndpoints"][0]["port"] == container["ports"][1]["name"]
    rules = kubernetes.call(f"{MONITORING}/prometheusrules/all")
    assert rules["spec"] == yaml.safe_load((kubernetes.chart / "alerts.yml").read_text())
    assert rules["metadata"]["labels"]["release"] == "watching"


def test_a_changed_configuration_rolls_the_pods_and_nothing_else_does(kubernetes):
    changed = {"config": {"endpoints": [{"name": "cam"}]}}
    assert [kubernetes.install("rolling", values)["metadata"]["generation"]
            for values in ({}, {}, changed)] == [1, 1, 2]


def test_the_dask_workers_have_the_daemons_folder_socket_and_group(kubernetes):
    example = yaml.safe_load(pathlib.Path("deploy/dask-workers.yaml").read_text())
    templates = [each["spec"]["template"] for each in (
        kubernetes.call(WORKLOADS + "?fieldValidation=Strict", example),
        kubernetes.install("soft", {"rdmaResource": "", "metrics": {"enabled": True}}))]
    kubernetes.try_pod(templates[0])
    workers, daemon = (
        (container["env"], container["volumeMounts"][0]["mountPath"], each["spec"]["volumes"][0],
         container["securityContext"]["runAsGroup"])
        for each in templates for container in each["spec"]["containers"])
    assert workers == daemon
    assert templates[1]["metadata"]["annotations"]["prometheus.io/port"] == "14790"


@pytest.mark.parametrize("values, words", [
    ({"tls": {"secret": "x"}}, "secret"), ({"sharedFolder": "shm"}, "sharedFolder"),
    ({"config": {"listeners": []}}, "the chart's to set"),
    ({"image": {"repository": "rdmad:1"}}, "repository"),
    ({"loopbackPort": 14790, "metrics": {"enabled": True}}, "give each its own"),
    ({"metrics": {"operator": True}}, "needs metrics.enabled")])
def test_a_slip_in_the_values_is_refused(kubernetes, values, words):
    done = kubernetes.helm("install", "slip", values)
    assert done.returncode and words in done.stderr
