# SPDX-License-Identifier: GPL-2.0
"""`make test-kubelet`: static pods under a real kubelet and containerd, with no API server.

The guest has no network, so the image is made here, and the pods share the host's loopback.
"""

import hashlib
import io
import json
import os
import re
import signal
import tarfile
import time

import yaml

from tests.cqmtop.common import FAR_CPU, Json, main, on_module, series
from tests.cqmtop.servers import request
from tests.lib import system, tap, workload
from tests.lib.program import Program
from tests.lib.system import MIB

WORK = "/run/kube"
SOCKET = f"{WORK}/containerd.sock"
IMAGE = "localhost/cqmtop:latest"
METRICS = "127.0.0.1:9723"
SIZE, PASSES = 48 * MIB, 8
# containerd gives a sandbox a seccomp filter unless a container is privileged, and the
# guest's kernel has no seccomp.
IDLE = {"name": "idle", "image": IMAGE, "imagePullPolicy": "Never", "command": ["sleep", "inf"],
        "securityContext": {"privileged": True}}


def tar_of(files):
    """Each is a name and its content."""
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w") as tar:
        for name, content in files.items():
            info = tarfile.TarInfo(name.lstrip("/"))
            info.size, info.mode = len(content), 0o755
            tar.addfile(info, io.BytesIO(content))
    return data.getvalue()


def write_image(path):
    """cqmtop, sleep and the load, with their libraries."""
    programs = {"/usr/bin/cqmtop": f"{os.environ['BUILD']}/bin/cqmtop",
                "/usr/bin/sleep": "/usr/bin/sleep", "/usr/bin/cqm_load": workload.PROGRAM}
    libraries = re.findall(r"(/\S+) \(0x", system.run("ldd", *list(programs.values())[:2]))
    files = {}
    for name, source in {**programs, **dict(zip(libraries, libraries))}.items():
        with open(source, "rb") as file:
            files[name] = file.read()
    layer = tar_of(files)
    config = {"architecture": "amd64", "os": "linux",
              "config": {"Entrypoint": ["/usr/bin/cqmtop"], "Env": ["PATH=/usr/bin"]},
              "rootfs": {"type": "layers",
                         "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}"]}}
    pause = {**config, "config": {"Entrypoint": ["/usr/bin/sleep", "inf"]}}
    manifest = [{"Config": f"{name}.json", "RepoTags": [f"localhost/{name}:latest"],
                 "Layers": ["layer.tar"]} for name in ("cqmtop", "pause")]
    with open(path, "wb") as file:
        file.write(tar_of({"layer.tar": layer, "cqmtop.json": json.dumps(config).encode(),
                           "pause.json": json.dumps(pause).encode(),
                           "manifest.json": json.dumps(manifest).encode()}))


def start_containerd():
    unpacked = f"{os.environ['BUILD']}/unpacked/containerd"
    os.environ["PATH"] = f"{unpacked}/usr/bin:{unpacked}/usr/sbin:{os.environ['PATH']}"
    system.write(f"{WORK}/containerd.toml", f"""
        version = 2
        root = "{WORK}/containerd"
        grpc.address = "{SOCKET}"
        [plugins."io.containerd.grpc.v1.cri"]
        sandbox_image = "localhost/pause:latest"
        disable_apparmor = true""")
    containerd = Program("containerd", "--config", f"{WORK}/containerd.toml")
    containerd.wait_for("its start", lambda: "successfully booted" in containerd.printed())
    write_image(f"{WORK}/image.tar")
    system.run("ctr", "--address", SOCKET, "--namespace", "k8s.io", "images", "import",
               f"{WORK}/image.tar")
    return containerd


def pretend_keyrings():
    """The kubelet insists on setting the limits of keyrings, which the guest's kernel lacks."""
    os.makedirs(f"{WORK}/kernel/keys")
    for name in "root_maxkeys", "root_maxbytes":
        system.write(f"{WORK}/kernel/keys/{name}", 0)
    for name in "panic", "panic_on_oops", "pid_max", "threads-max", "osrelease":
        system.write(f"{WORK}/kernel/{name}", system.read(f"/proc/sys/kernel/{name}"))
    system.run("mount", "--bind", f"{WORK}/kernel", "/proc/sys/kernel")


def start_kubelet():
    pretend_keyrings()
    system.write(f"{WORK}/kubelet.json", json.dumps({
        "apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration",
        "staticPodPath": f"{WORK}/manifests", "containerRuntimeEndpoint": f"unix://{SOCKET}",
        "authentication": {"webhook": {"enabled": False}}, "authorization": {"mode": "AlwaysAllow"},
        "enableServer": False, "address": "127.0.0.1", "healthzPort": 0, "resolvConf": "",
        "cgroupDriver": "cgroupfs", "failSwapOn": False, "makeIPTablesUtilChains": False,
        # The guest's kernel has no memory controller and no CPU quotas.
        "cpuCFSQuota": False, "enforceNodeAllocatable": [], "singleProcessOOMKill": True,
        "evictionHard": {}, "localStorageCapacityIsolation": False}))
    return Program(os.environ["KUBELET"], "--config", f"{WORK}/kubelet.json", "--root-dir",
                   f"{WORK}/kubelet", "--cert-dir", f"{WORK}/pki")


def add_pod(name, spec):
    namespace, name = name.split("/")
    system.write(f"{WORK}/manifests/{name}.json", json.dumps({
        "apiVersion": "v1", "kind": "Pod", "metadata": {"namespace": namespace, "name": name},
        "spec": {**spec, "hostNetwork": True, "containers": [*spec["containers"], IDLE]}}))


def loads():
    """The processes that wait for the signal to start reading"""
    names = os.listdir("/var/log/containers")
    return [int(found[1]) for name in names if "_shop_" in name
            if (found := re.search(r"ready (\d+)", system.read(f"/var/log/containers/{name}")))]


def pod_traffic(text=None):
    """By the DaemonSet's pod, or by another cqmtop's series"""
    return sum(value for name, value in series(text or request(METRICS, "/metrics")[1]).items()
               if name.startswith("cqm_workload_memory_traffic_bytes_total")
               and 'workload="shop/indexer-guest",kind="pod",namespace="shop"' in name)


def real_pods():
    """pods have their names and their bytes, on the host and in the DaemonSet's pod"""
    os.makedirs(f"{WORK}/manifests")
    system.run("mount", "--make-rshared", "/sys")
    spec = yaml.safe_load(system.read("tools/cqm/cqmtop.daemonset.yml"))["spec"]["template"]["spec"]
    del spec["nodeSelector"]
    if not on_module():
        del spec["containers"][0]["securityContext"]["privileged"]
    add_pod("kube-system/cqmtop", spec)
    add_pod("shop/indexer", {"hostPID": True, "containers": [
        {**IDLE, "name": name, "command": [
            "cqm_load", "--wait", f"--size={SIZE}", f"--passes={PASSES}", f"--cpus={FAR_CPU}"]}
        for name in ("app", "side-car")], "restartPolicy": "Never"})

    with start_containerd() as containerd, start_kubelet() as kubelet:
        try:
            kubelet.wait_for("the pods", lambda: request(METRICS, "/metrics")[0] == 200
                             and len(loads()) == 2 and pod_traffic())
        except tap.Failure:
            tap.note(containerd.printed()[-4000:] + (kubelet.output or kubelet.printed())[-8000:])
            raise

        def settled():
            """The pod's traffic, from a refresh that began after this call"""
            now = time.time()
            kubelet.wait_for("a refresh", lambda: now < series(
                request(METRICS, "/metrics")[1])["cqm_refresh_timestamp_seconds"])
            return pod_traffic()

        with Json("--prometheus", f"{WORK}/host.prom") as top:
            found = top.fresh().values()
            # A static pod has its node's name after its own.
            for name in "", "/app", "/side-car":
                tap.equal(f"cgroups named ...{name}", 1, sum(
                    cgroup["name"] == f"shop/indexer-guest{name}" for cgroup in found))
            pod = top.workloads()["shop/indexer-guest"]
            tap.note(system.run("cqmtop", "-n", "1"))
            before = settled()
            for pid in loads():
                os.kill(pid, signal.SIGUSR1)
            kubelet.wait_for("the loads' end", lambda: not any(
                os.path.exists(f"/proc/{pid}") for pid in loads()))
            after = settled()
            top.fresh()
        truth = 2 * PASSES * SIZE
        tap.near("on the host", pod_traffic(system.read(f"{WORK}/host.prom")), truth)
        tap.near("in the DaemonSet's pod", after - before, truth)
        tap.check(any(f'id="{pod["path"]}"' in name
                      for name in series(request(METRICS, "/metrics")[1])), "its id differs")
        tap.check("shop/indexer-guest" in system.run(
            "cqmtop", "--replay", "/var/lib/cqmtop/history.json"), "the pod kept no history")


if __name__ == "__main__":
    main([real_pods])
