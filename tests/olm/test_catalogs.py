"""Catalogs as people have them, and bundles from a registry."""

import gzip
import hashlib
import io
import json
import tarfile
from pathlib import Path

import pytest
import requests
import yaml

from planner.sources import catalog_files
from tests.support import olm
from tests.support.cli import write
from tests.support.servers import registry

STABLE = olm.channel("stable", "1.0.0", "1.1.0", "1.2.0")
ALL = olm.documents(STABLE, {"schema": "other", "name": "😀"})
PRETTY, YAML = (
    "\n".join(json.dumps(d, indent=4, ensure_ascii=False) for d in ALL),
    yaml.dump_all(ALL),
)
SAVED = {
    "a.json": PRETTY,
    "lines.json": "".join(f"{json.dumps(one)}\n" for one in ALL),
    "a.yaml": f"# rendered\n---\n{YAML}",
    "windows.yaml": YAML.replace("\n", "\r\n").encode("utf-8-sig"),
    "powershell.json": PRETTY.replace("\n", "\r\n").encode("utf-16"),
    "a.json.gz": gzip.compress(PRETTY.encode()),
    "no-suffix": YAML,
}


@pytest.mark.parametrize("name", SAVED)
@pytest.mark.parametrize("block", [97, 2**20])
def test_each_way_of_saving_it(cli, monkeypatch, name, block):
    monkeypatch.setattr(catalog_files, "_BLOCK_BYTES", block)
    plan = cli.json(f"--source={write(name, SAVED[name])}", "--from=shop.v1.0.0", "--to=latest")
    assert (plan["name"], plan["from"], plan["hops"]) == ("shop", "1.0.0", ["1.1.0", "1.2.0"])


def test_a_folder_with_several_packages(cli):
    olm.catalog(STABLE, name="catalog/shop/catalog.json")
    other = [olm.channel("a", "1.0.0", package="blog"), olm.bundle("1.0.0", package="blog")]
    write("catalog/blog/index.yaml", other)
    words = ("--source=catalog", "--from=1.0.0", "--to=1.1.0")
    assert "--package. It has: blog and shop" in cli.error("plan", *words)
    assert "go on to `1.2.0`" in str(cli.json(*words, "--package=shop")["not_checked"])
    assert "no channel fast. It has: stable" in cli.error(
        "plan", *words, "--package=shop", "--channel=fast"
    )
    assert cli.json("--source=catalog", "--from=shop.v1.0.0", "--to=1.1.0")["to"] == "1.1.0"


def test_a_catalog_that_is_cut_off(cli):
    said = cli.error("plan", f"--source={write('a.json', PRETTY[:-40])}", "--to=latest")
    assert "a.json:" in said and "not valid JSON" in said


def push(host, version):
    packed, data = io.BytesIO(), json.dumps(olm.csv(version)).encode()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        member = tarfile.TarInfo("manifests/csv.json")
        member.size = len(data)
        archive.addfile(member, io.BytesIO(data))

    def blob(content, kind):
        digest = f"sha256:{hashlib.sha256(content).hexdigest()}"
        place = requests.post(f"http://{host}/v2/shop/blobs/uploads/", timeout=30).headers[
            "Location"
        ]
        requests.put(f"{place}&digest={digest}", content, timeout=30).raise_for_status()
        return {
            "mediaType": f"application/vnd.oci.image.{kind}",
            "digest": digest,
            "size": len(content),
        }

    kind = "application/vnd.oci.image.manifest.v1+json"
    manifest = {
        "schemaVersion": 2,
        "mediaType": kind,
        "config": blob(b"{}", "config.v1+json"),
        "layers": [blob(packed.getvalue(), "layer.v1.tar+gzip")],
    }
    url = f"http://{host}/v2/shop/manifests/{version}"
    answer = requests.put(url, json.dumps(manifest), headers={"Content-Type": kind}, timeout=30)
    return f"{host}/shop@{answer.headers['Docker-Content-Digest']}"


@pytest.mark.needs("docker-registry")
def test_only_the_bundles_on_the_route_are_pulled_and_then_cached(cli):
    words = ("--source=catalog.json", "--from=1.0.0", "--to=1.2.0")
    skipping = olm.channel(
        "stable", "1.0.0", "1.1.0", "1.2.0", edges={"1.2.0": {"skipRange": "<1.2.0"}}
    )
    with registry(Path("registry").resolve()) as host:
        images = {
            "1.0.0": push(host, "1.0.0"),
            "1.1.0": f"{host}/absent:1",
            "1.2.0": push(host, "1.2.0"),
        }
        tagged = images | {"1.2.0": f"{host}/shop:1.2.0"}
        olm.catalog(skipping, *(olm.bundle(v, [], image=image) for v, image in tagged.items()))
        plan = cli.json(*words)
        olm.catalog(STABLE, *(olm.bundle(v, [], image=image) for v, image in images.items()))
        assert "shop.v1.1.0, which is on the route" in cli.error("plan", *words)
    olm.catalog(skipping, *(olm.bundle(v, [], image=image) for v, image in images.items()))
    assert ("shop:1.0.0", "shop:1.2.0") in plan.fields.values() and cli.json(*words) == plan


def test_a_folder_of_bundles_takes_versions_and_no_subscription(cli):
    write("bundles/1.0.0/manifests/csv.yaml", olm.csv("1.0.0"))
    write("bundles/1.1.0/manifests/csv.yaml", olm.csv("1.1.0", replaces="shop.v1.0.0"))
    words = ("--source=bundles", "--from=1.0.0", "--to=1.1.0")
    assert cli.json(*words)["verdict"] == "safe"
    file = write("subscription.yaml", olm.subscription("1.0.0"))
    for flag in (f"--subscription={file}", "--package=shop", "--channel=stable"):
        assert "not a file-based catalog" in cli.error("plan", *words, flag)
