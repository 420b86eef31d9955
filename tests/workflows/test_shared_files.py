"""In repositories whose Applications share files at random, an edit for one changes no other.

What each renders is worked out here with Helm alone, and not by the planner.
"""

import json
import random
import shutil
from pathlib import Path

import pytest
import yaml

from tests.support import objects as o
from tests.support.cli import read, shell, write
from tests.support.servers import REPOSITORY, chart, commit, helm_repository, init
from tests.values.charts import shows

pytestmark = pytest.mark.needs("helm")
FILES = ("values/a.yaml", "values/b.yaml", "values/c.yaml", "values/link.yaml")
KEYS = ("level", "zone")
#: The Job needs the Secret before its phase, which a value of either can mend.
HOOKED = """---
apiVersion: v1
kind: Secret
metadata: {name: NAME, annotations: {{ toJson .Values.secret.annotations }} }
---
apiVersion: batch/v1
kind: Job
metadata:
  name: schema
  annotations: {{ merge (dict "helm.sh/hook" "pre-upgrade") .Values.job.annotations | toJson }}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: c, image: "schema:1", envFrom: [{secretRef: {name: NAME}}]}]
"""


@pytest.fixture(scope="module")
def charts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("charts")
    own, more = (
        dict.fromkeys(KEYS, "unset"),
        {name: {"annotations": {}} for name in ("secret", "job")},
    )
    for version, below, defaults in (("1.0.0", "", own), ("2.0.0", "server.", {"server": own})):
        template = shows(**{key: f".Values.{below}{key}" for key in KEYS})
        chart(
            folder / version,
            version,
            template + HOOKED.replace("NAME", f"db{version[0]}"),
            defaults | more,
        )
    with helm_repository(folder / "served", folder / "1.0.0", folder / "2.0.0") as server:
        yield folder, server.url


def some_values(chance, word):
    return {key: f"{key}-of-{word}" for key in KEYS if chance.random() < 0.6}


def build(chance, url):
    """Returns each Application as (file, name)."""
    init()
    for file in FILES[:3]:
        write(file, some_values(chance, Path(file).stem))
    Path(FILES[3]).symlink_to("a.yaml")
    found = []
    for number in range(chance.randint(2, 3)):
        name, file = chance.choice(["shop", f"shop{number}"]), f"clusters/{number}/app.yaml"
        form = chance.choice(["chart", "chart", "set", "umbrella"])
        if form == "umbrella":
            write(file, o.application(name, source=umbrella(chance, url, number)))
            found.append((file, name))
            continue
        helm = {"valueFiles": [f"$own/{one}" for one in chance.sample(FILES, chance.randint(0, 2))]}
        helm |= {"valuesObject": some_values(chance, "inline")} if chance.random() < 0.4 else {}
        version = chance.choice(["1.0.0", "{{version}}"]) if form == "set" else "1.0.0"
        source = {"repoURL": url, "chart": "shop", "targetRevision": version, "helm": helm}
        body = o.application(name, sources=[source, {"repoURL": REPOSITORY, "ref": "own"}])
        names = [f"{name}-{env}" for env in ("dev", "prod")] if form == "set" else [name]
        if form == "set":
            elements = [{"name": one, "version": "1.0.0"} for one in names]
            template = o.changed(body, metadata__name="{{name}}")
            spec = {"generators": [{"list": {"elements": elements}}], "template": template}
            body = o.thing("argoproj.io/v1alpha1", "ApplicationSet", f"all{number}", spec=spec)
        write(file, body)
        found += [(file, one) for one in names]
    commit()
    return found


def umbrella(chance, url, number):
    folder, needs = (
        chance.choice(["all", "all", f"own{number}"]),
        {"name": "shop", "repository": url},
    )
    values = {"shop": some_values(chance, "umbrella")}
    chart(folder, "0.1.0", "", values, name="all", dependencies=[{**needs, "version": "1.0.0"}])
    write(f"{folder}/values-{number}.yaml", {"shop": some_values(chance, number)})
    return o.folder_source(folder, helm={"valueFiles": [f"values-{number}.yaml"]})


def rendered(file, name, charts, scratch):
    """Its spec, and its objects."""
    (body,) = read(file)
    if body["kind"] == "ApplicationSet":
        (row,) = (e for e in body["spec"]["generators"][0]["list"]["elements"] if e["name"] == name)
        text = json.dumps(body["spec"]["template"]).replace("{{version}}", row["version"])
        body = json.loads(text)
    source = body["spec"].get("source") or body["spec"]["sources"][0]
    helm, folder = source["helm"], charts / source["targetRevision"]
    files = [one.removeprefix("$own/") for one in helm["valueFiles"]]
    if "path" in source:
        shutil.rmtree(folder := scratch / "umbrella", ignore_errors=True)
        shutil.copytree(source["path"], folder)
        version = read(folder / "Chart.yaml")[0]["dependencies"][0]["version"]
        shutil.copytree(charts / version, folder / "charts/shop")
        files = [folder / one for one in files]
    files.append(write(scratch / "inline.yaml", helm.get("valuesObject") or {}))
    printed = shell("helm", "template", name, str(folder), *(f"--values={one}" for one in files))
    return body["spec"], {one["kind"]: one for one in yaml.safe_load_all(printed)}


@pytest.mark.parametrize("verb", ["migrate", "apply"])
@pytest.mark.parametrize("seed", range(14))
def test_all_others_render_as_before(cli, charts, tmp_path_factory, verb, seed):
    chance, scratch = random.Random(seed), tmp_path_factory.mktemp("scratch")
    applications = build(chance, charts[1])
    before = {own: rendered(*own, charts[0], scratch) for own in applications}
    chosen = chance.choice(applications)
    words = (f"--application={chosen[0]}", f"--app={chosen[1]}", "--to=2.0.0")
    result = cli.run(verb, *words, code=None)
    after = {own: rendered(*own, charts[0], scratch) for own in applications}
    assert [own for own in applications if before[own] != after[own]] in ([chosen], [])
    edited = shell("git", "status", "--porcelain")
    if result.exit_code:
        assert "would also change" in result.stderr and not edited, result.output
    elif verb == "migrate" and "was not written" not in " ".join(result.stdout.split()):
        assert after[chosen][1]["ConfigMap"] == before[chosen][1]["ConfigMap"]
        assert after[chosen][1]["Secret"]["metadata"]["name"] == "db2"
    else:
        assert edited, result.output
