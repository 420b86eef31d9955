"""Kustomizations, Helm values and the wrapper, with the real programs."""

import json
from pathlib import Path

import pytest
import yaml

from tests.support import objects as o
from tests.support.cli import read, shell, write
from tests.support.servers import chart, commit, helm_repository, init, packaged

pytestmark = pytest.mark.needs("helm", "kustomize")
HOOKED = o.noted(o.namespace("team"), {"helm.sh/hook": "post-install"})
SSA = "ServerSideApply=true"
APP = ("--application=app.yaml", "--to=2.0.0")


def built(folder, *flags):
    documents = yaml.safe_load_all(shell("kustomize", "build", folder, *flags))
    return {d["metadata"]["name"]: d["metadata"].get("annotations") for d in documents}


def is_settled(cli, *words):
    said = cli.run("apply", *words).stdout
    assert said.startswith("Nothing to change"), said
    return not cli.json(*words)["patches"]


def test_a_kustomization_gets_one_patch_file_that_follows_its_objects(cli):
    listed = "# ours\nresources:\n- all.yaml\nnamePrefix: a-\n"
    write("k/kustomization.yaml", listed)
    write("k/all.yaml", [HOOKED, o.huge_crd()])
    cli.run("apply", "--to=k")
    assert (
        Path("k/kustomization.yaml").read_text()
        == listed + "transformers:\n- planner-patches.yaml\n"
    )
    assert built("k") == {"team": {o.WAVE: "1"}, "widgets.example.com": {o.OPTIONS: SSA}}
    assert is_settled(cli, "--to=k")
    write("k/all.yaml", [o.noted(o.huge_crd(), {o.OPTIONS: "Delete=false"})])
    cli.run("apply", "--to=k")
    assert built("k") == {"widgets.example.com": {o.OPTIONS: f"Delete=false,{SSA}"}}
    assert len(read("k/planner-patches.yaml")) == 1
    write("k/all.yaml", [o.config_map(a="b")])
    cli.run("apply", "--to=k")
    assert (
        Path("k/kustomization.yaml").read_text() == listed
        and not Path("k/planner-patches.yaml").exists()
    )


def test_a_generated_object_and_namesakes(cli):
    generator = [{"name": "settings", "literals": ["a=b"]}]
    write("k/kustomization.yaml", {"resources": ["all.yaml"], "configMapGenerator": generator})
    job = o.hook(o.job(serviceAccountName="web", **o.mounts("settings", "configMap")))
    write(
        "k/all.yaml",
        [job, o.account(), o.changed(o.account(), metadata__namespace="other"), o.deployment()],
    )
    cli.run("apply", "--to=k")
    assert is_settled(cli, "--to=k")


def test_helm_charts_in_a_kustomization(cli, mailroom):
    entry = {"name": "mailroom", "repo": mailroom.url, "version": "2.0.0", "releaseName": "mail"}
    write("k/kustomization.yaml", {"helmCharts": [entry]})
    cli.run("apply", "--to=k")
    assert sorted(path.name for path in Path("k").iterdir()) == [
        "kustomization.yaml",
        "planner-patches.yaml",
    ]
    assert built("k", "--enable-helm")["mail-server"] == {o.WAVE: "-1"}


def remote(url, name="mailroom", **helm):
    source = {
        "repoURL": url,
        "chart": name,
        "targetRevision": "1.0.0",
        **({"helm": helm} if helm else {}),
    }
    write("app.yaml", o.application("mail", source=source))


@pytest.mark.parametrize("helm", [{}, {"valuesObject": {"a": "b"}}, {"values": "# ours\na: b\n"}])
def test_a_value_goes_into_the_application_and_leaves_again(cli, mailroom, helm):
    remote(mailroom.url, **helm)
    text = Path("app.yaml").read_text()
    if "values" in helm:
        text = (
            text[: text.index("      values:")] + "      values: |\n        # ours\n        a: b\n"
        )
        write("app.yaml", text)
    assert "set it to 2.0.0" in cli.run("apply", *APP).stdout
    # The old chart reads the value too, so its account would be pruned while it is in use.
    prune_last = "    syncOptions:\n      - PruneLast=true\n"
    assert Path("app.yaml").read_text().replace(prune_last, "").startswith(text)
    assert is_settled(cli, *APP)
    cli.run("apply", "--application=app.yaml", "--from=2.0.0", "--to=1.0.0")
    assert "migration" not in Path("app.yaml").read_text()


def test_a_value_goes_into_the_values_file_unless_that_is_shared(cli, mailroom):
    init()
    source = {
        "repoURL": mailroom.url,
        "chart": "mailroom",
        "targetRevision": "1.0.0",
        "helm": {"valueFiles": ["$values/mail.yaml"]},
    }
    for name in ("app", "other"):
        write(
            f"{name}.yaml",
            o.application(name, sources=[source, {"repoURL": o.REPOSITORY, "ref": "values"}]),
        )
    write("mail.yaml", "# nothing yet")
    commit()
    cli.run("apply", *APP)
    assert shell("git", "status", "--porcelain") == " M app.yaml\n"
    assert "migration" in Path("app.yaml").read_text() and is_settled(cli, *APP)
    shell("git", "checkout", "app.yaml")
    Path("other.yaml").unlink()
    cli.run("apply", *APP)
    assert "migration" in read("mail.yaml")[0] and "migration" not in Path("app.yaml").read_text()
    assert is_settled(cli, *APP)


def test_a_charts_hook_switch_is_used(cli):
    template = (
        "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: "
        "team\n  annotations:\n    {{ if "
        ".Values.useHooks }}helm.sh/hook: post-install{{ end }}\n"
    )
    chart("chart", "1.0.0", template, "useHooks: true # default\n")
    cli.run("apply", "--to=chart")
    assert Path("chart/values.yaml").read_text() == "useHooks: false # default\n"


def shared_annotations(folder, version, *more):
    """Its one value for annotations reaches every object."""
    bodies = [o.huge_crd(), o.config_map(mode="MODE"), o.secret(password="PASSWORD"), *more]
    text = "\n---\n".join(json.dumps(o.noted(body, "NOTES"), indent=1) for body in bodies)
    for word, value in (("NOTES", "annotations"), ("MODE", "mode"), ("PASSWORD", "password")):
        text = text.replace(f'"{word}"', f"{{{{ toJson .Values.{value} }}}}")
    return chart(folder, version, text, "annotations: {}\nmode: slow\npassword: unset\n")


def test_a_chart_without_a_value_is_wrapped_and_moved_on(cli, tmp_path_factory):
    sources = tmp_path_factory.mktemp("charts")
    versions = [shared_annotations(sources / v, v) for v in ("1.0.0", "2.0.0")]
    versions.append(chart(sources / "3", "3.0.0", [o.config_map(mode="last")]))
    init()
    with helm_repository(sources / "served", *versions) as server:
        remote(
            server.url,
            "shop",
            releaseName="own",
            values="# why\nmode: medium\n",
            parameters=[{"name": "mode", "value": "fast"}],
        )
        commit()
        said = cli.error("apply", *APP)
        assert (
            "--wrap DIR" in said
            and "--enable-helm" in said
            and shell("git", "status", "--porcelain") == ""
        )
        assert "--enable-helm" in cli.run("apply", *APP, "--wrap=wrapped").stdout
        assert read("app.yaml")[0]["spec"]["source"] == o.folder_source("wrapped")
        (entry,) = read("wrapped/kustomization.yaml")[0]["helmCharts"]
        assert (entry["releaseName"], entry["namespace"], entry["version"]) == (
            "own",
            "demo",
            "2.0.0",
        )
        assert Path("wrapped/values.yaml").read_text() == "# why\nmode: medium\n"
        assert is_settled(cli, *APP)
        assert "mode: fast" in shell("kustomize", "build", "wrapped", "--enable-helm")
        cli.run("apply", "--application=app.yaml", "--to=3.0.0", "--wrap=wrapped")
    assert read("wrapped/kustomization.yaml")[0]["helmCharts"][0]["version"] == "3.0.0"
    assert not Path("wrapped/planner-patches.yaml").exists()


@pytest.mark.parametrize("packed", [False, True])
def test_a_local_chart_is_wrapped(cli, packed):
    folder = shared_annotations("charts/shop", "1.0.0")
    cli.run(
        "apply", f"--to={packaged('packed', folder)[0] if packed else folder}", "--wrap=wrapped"
    )
    assert built("wrapped", "--enable-helm")["widgets.example.com"] == {o.OPTIONS: SSA}


def test_a_private_value_is_not_copied_into_a_wrapper(cli):
    words = ("apply", f"--to={shared_annotations('shop', '1.0.0')}", "--wrap=wrapped")
    assert "would copy a Secret's value from --set" in cli.error(
        *words, "--set=password=correct-horse"
    )
    assert not Path("wrapped").exists()


def test_a_result_that_is_not_as_intended_is_not_written(cli):
    """Here a later transformer of the user's would undo the patch."""
    undo = {
        "apiVersion": "builtin",
        "kind": "AnnotationsTransformer",
        "metadata": {"name": "a"},
        "annotations": {o.OPTIONS: "Prune=false"},
    }
    write("k/undo.yaml", {**undo, "fieldSpecs": [{"path": "metadata/annotations", "create": True}]})
    write("k/all.yaml", [o.huge_crd()])
    write(
        "k/planner-patches.yaml",
        "# Written by `planner apply`, which updates it at each version.\n",
    )
    write(
        "k/kustomization.yaml",
        {"resources": ["all.yaml"], "transformers": ["planner-patches.yaml", "undo.yaml"]},
    )
    assert "not as intended" in cli.error("apply", "--to=k")
    assert read("k/planner-patches.yaml") == []
