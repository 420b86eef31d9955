"""The Helm and Kustomize options of a source, as Argo CD's repo server takes them."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support import objects as o
from tests.support.cli import shell, write
from tests.support.servers import chart, commit, init

SHOWS = """
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {v: {{ quote .Values.v }} }
"""


@pytest.fixture
def words(cli):
    init()
    chart("shop", "1.0.0", SHOWS, "v: default")
    commit()

    def of(path="shop", **options):
        write("app.yaml", o.application(source=o.folder_source(path, **options)))
        return (
            "--application=app.yaml",
            f"--from={write('old.yaml', [o.config_map()])}",
            "--to=HEAD",
        )

    return of


@pytest.mark.needs("helm")
@pytest.mark.parametrize(
    ("files", "winner"),
    [
        (["env/**/*.yaml"], "env/a/deep"),
        (["env/b.yaml", "env/*.yaml"], "env/z"),
        (["env/*.yaml", "env/b.yaml"], "env/b"),
        (["env/z.yaml", "env/b.yaml", "env/z.yaml"], "env/b"),
        (["$ARGOCD_APP_NAME.yaml"], "app"),
        (["$unknown/shop/env/b.yaml"], "env/b"),
    ],
)
def test_the_order_of_values_files(cli, words, files, winner):
    for name in ("env/a/deep", "env/b", "env/z", "app"):
        write(f"shop/{name}.yaml", {"v": name})
    assert cli.json(*words(helm={"valueFiles": files})).fields["data.v"][1] == winner


@pytest.mark.needs("helm")
def test_a_missing_ref_is_named(cli, words):
    said = cli.error("plan", *words(helm={"valueFiles": ["$values/a.yaml"]}))
    assert "needs a source with `ref: values`" in said


@pytest.mark.needs("helm")
@pytest.mark.parametrize("is_edited", [False, True])
def test_a_lock_file_is_stale_exactly_when_helm_says_so(cli, words, is_edited):
    def umbrella(wanted):
        entry = {"name": "shop", "version": wanted, "repository": "file://../shop", "tags": ["a&b"]}
        chart("all", "1.0.0", "", name="all", dependencies=[entry])

    umbrella(">=1.0.0")
    shell("helm", "dependency", "update", "all")
    shutil.rmtree("all/charts")
    umbrella(">=0.9.0" if is_edited else ">=1.0.0")
    assert cli.json(*words("all"))["verdict"] == ("blocked" if is_edited else "safe")


@pytest.mark.needs("kustomize")
def test_a_component_is_added_once(cli, words):
    header = {"apiVersion": "kustomize.config.k8s.io/v1alpha1", "kind": "Component"}
    write("k/part/kustomization.yaml", {**header, "resources": ["all.yaml"]})
    write("k/part/all.yaml", [o.config_map(v="part")])
    write("k/kustomization.yaml", {"components": ["./part"]})
    options = {"components": ["./part", "./absent"], "ignoreMissingComponents": True}
    assert cli.json(*words("k", kustomize=options)).fields["data.v"][1] == "part"


@pytest.mark.needs("kustomize")
def test_build_options_come_from_the_flag_or_from_argocd_cm(cli, words):
    write("beside.yaml", [o.config_map(v="beside")])
    write("k/kustomization.yaml", {"resources": ["../beside.yaml"]})
    flags = "--load-restrictor LoadRestrictionsNone"
    live = write("live.yaml", [o.config_map("argocd-cm", **{"kustomize.buildOptions": flags})])
    assert "cannot build it" in cli.error("plan", *words("k"))
    for more in (f"--kustomize-build-options={flags}", f"--live={live}"):
        assert cli.json(*words("k"), more).fields["data.v"][1] == "beside"


def test_apply_does_not_write_into_jsonnet(cli, words):
    job = o.hook(o.job(serviceAccountName="web"))
    program = write("j/all.jsonnet", json.dumps([job, o.account()]))
    before = Path(program).read_text()
    said = cli.run("apply", *words("j"), code=2).stderr
    assert "Jsonnet" in said and Path(program).read_text() == before
