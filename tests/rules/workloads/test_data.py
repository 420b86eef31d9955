"""`data-format-upgrade` and `volume-access-changed`."""

import re

import pytest

from planner.analysis.programs import table
from planner.kube.images import Image
from tests.rules.workloads.building import CLAIMED, DATA, database, env, found
from tests.support import objects as o
from tests.support.cli import write
from tests.support.objects import changed

FORMAT, ACCESS = "data-format-upgrade", "volume-access-changed"


@pytest.mark.parametrize(
    ("old", "new", "severity", "says"),
    [
        ("postgres:14.9", "postgres:17.2", "blocker", "PostgreSQL from 14 to 17"),
        ("postgres:9.5.1", "postgres:9.6.3", "blocker", "from 9.5 to 9.6"),
        ("a.io/postgresql:16.4.0-r9", "b.io/old/postgresql:17.0.0-r0", "blocker", "16 to 17"),
        ("timescaledb:2.9.0-pg14", "timescaledb:2.9.0-pg15", "blocker", "14 to 15"),
        ("spilo-15:3.0-p1", "spilo-16:3.2-p2", "warning", "15 to 16"),
        ("postgres:17.2", "postgres:16.1", "blocker", "back from 17 to 16"),
        ("postgres:17.2", "postgres:latest", "warning", "does not say which version"),
        ("mysql:8.0.36", "mysql:8.4.0", "warning", "cannot read them again"),
        ("mongo:5.0.1", "mongo:8.0.1", "blocker", "upgrade to 6.0.x and 7.0.x first"),
        ("redis:7.2.4", "redis:7.0.1", "warning", "An older version"),
        ("mysql:8.0.36", "mariadb:11.4", "warning", "MariaDB will get the files of MySQL"),
        ("a/scan:2.0.1", "b/scan-debian:1.2.0", None, ""),
        ("wiki:v1.9.0", "wiki:v2.0.0", "warning", "`wiki` from 1 to 2"),
        ("postgres:14.9", "postgres:14.15-alpine", None, ""),
        ("timescaledb:1.7.0-pg14", "timescaledb:2.9.0-pg14", None, ""),
        ("mysql:8", "mysql:8.0.36", None, ""),
        ("redis:7.4.1", "redis:8.2.0", None, ""),
        ("clickhouse-server:23.8", "clickhouse-server:24.3", None, ""),
        ("wiki:2024.12.1", "wiki:2025.1.0", None, ""),
        ("wiki:0.9.0", "wiki:0.10.0", None, ""),
        ("wiki:1a2b3c4", "wiki:2f00ba7", None, ""),
        ("wiki:1.0.0", "blog:2.0.0", None, ""),
    ],
)
def test_what_counts_as_a_major(cli, old, new, severity, says):
    plan = cli.plan([database(old)], [database(new)])
    assert found(plan, FORMAT) == ({"StatefulSet/db": severity} if severity else {})
    assert not severity or says in plan.finding(FORMAT)["message"]


def test_every_row_of_the_table_has_a_source_and_is_found_by_its_images():
    rows = table._rows()
    assert len(rows) > 15
    for program, row in rows:
        assert program.source.startswith("https://") and program.advice.endswith(".")
        assert list(program.series) == sorted(program.series)
        for name in (name for name in program.images if re.fullmatch(r"[-a-z0-9]+", name)):
            assert table.program_in(name) == program
            assert not table.program_in(f"{name}-exporter").name
            assert program.version(Image.parse(f"{name}:v3.1.4")) == (3, 1, 4)
        assert all(entry["source"].startswith("https://") for entry in row.get("resources", []))


def test_the_steps_are_a_backup_and_the_old_image(cli):
    plan = cli.plan([database("postgres:14.9")], [database("postgres:17.2")])
    first, second = (plan["steps"][n - 1]["title"] for n in plan.finding(FORMAT)["steps"])
    assert "Back up" in first and "data-db-0" in first and "postgres:14.9" in second


@pytest.mark.needs("helm")
@pytest.mark.parametrize(
    ("image", "values", "pin"),
    [
        (
            "postgres:{{ .Values.db.image.tag }}",
            "{db: {image: {tag: 'V'}}}",
            'db.image.tag: "14.9"',
        ),
        ("postgres:{{ .Values.tag | default .Chart.AppVersion }}", "{tag: ''}", 'tag: "14.9"'),
        ("postgres:{{ .Values.pgVersion }}-alpine", "{pgVersion: 'V'}", 'pgVersion: "14.9"'),
        ("{{ .Values.image }}", "{image: 'postgres:V', ui: {tag: ''}}", 'image: "postgres:14.9"'),
        ("postgres:{{ .Chart.AppVersion }}", "{ui: {tag: 'V'}}", "the image to `postgres:14.9`"),
    ],
)
def test_the_value_that_pins_the_old_image_is_proven(cli, image, values, pin):
    for version in ("14.9", "17.2"):
        chart = {"apiVersion": "v2", "name": "shop", "version": f"{version}.0"}
        write(f"{version}/Chart.yaml", {**chart, "appVersion": version})
        write(
            f"{version}/values.yaml",
            values.replace("'V'", f"'{version}'").replace(":V", f":{version}"),
        )
        write(f"{version}/templates/db.yaml", database(image))
    plan = cli.json("--from=14.9", "--to=17.2")
    assert pin in plan["steps"][plan.finding(FORMAT)["steps"][1] - 1]["title"]


def test_only_the_program_that_keeps_the_data_counts(cli):
    def side(version):
        helper = {"name": "helper", "image": f"reloader:{version}.0.0", "volumeMounts": [DATA]}
        dump = {"image": f"postgres:1{version}", "command": ["pg_dump"], "volumeMounts": [DATA]}
        scratch = {"volumes": [{"name": "data", "emptyDir": {}}]}
        logs = {"volumes": [{"name": "data", "hostPath": {"path": "/var/log"}}]}
        db = database("db:1.0", initContainers=[{**helper, "name": "prepare"}])
        return [
            changed(
                db,
                spec__template__spec__containers=[
                    helper,
                    *db["spec"]["template"]["spec"]["containers"],
                ],
            ),
            o.deployment(
                "cache", {"image": f"postgres:1{version}", "volumeMounts": [DATA]}, **scratch
            ),
            o.workload("DaemonSet", "agent", {**helper, "image": f"agent:{version}.0"}, **logs),
            database(dump["image"], "dumps", dump),
            o.hook(o.job("nightly", dump, **CLAIMED)),
        ]

    assert found(cli.plan(side(1), side(2)), FORMAT) == {}


def test_containers_and_workloads_are_followed_across_renames(cli):
    def main(name, version):
        return {"name": name, "image": f"mariadb:{version}", "volumeMounts": [DATA]}

    old = [o.claim(), o.deployment("db", main("db", "10.6"), **CLAIMED)]
    as_set = o.workload("StatefulSet", "store", main("server", "11.4"), **CLAIMED)
    assert found(cli.plan(old, [o.claim(), as_set]), FORMAT) == {"StatefulSet/store": "warning"}
    plan = cli.plan([database("postgres:14")], [database("postgres:15", "prd-db")])
    assert found(plan, FORMAT) == {"StatefulSet/prd-db": "warning"}


def test_a_pod_that_converts_its_files_is_not_blocked(cli):
    converter = {"name": "convert", "image": "pgautoupgrade:17", "volumeMounts": [DATA]}
    new = database("postgres:17", initContainers=[converter])
    assert found(cli.plan([database("postgres:14")], [new]), FORMAT) == {
        "StatefulSet/db": "warning"
    }


def migration(image, **more):
    return {"name": "migrate", "image": image, "args": ["db", "migrate"], **more}


def test_a_major_of_a_program_that_migrates_a_database(cli):
    def by_job(tag):
        return [
            o.hook(o.job(container=migration(f"app:{tag}"))),
            o.deployment(container={"image": f"app:{tag}"}),
        ]

    def by_init(tag):
        first = migration("flyway:9")
        return [o.deployment(container={"image": f"app:{tag}"}, initContainers=[first])]

    assert set(found(cli.plan(by_job("1.4"), by_job("2.0")), FORMAT)) == {
        "Job/migrate",
        "Deployment/web",
    }
    assert set(found(cli.plan(by_init("1.4"), by_init("2.0")), FORMAT)) == {"Deployment/web"}
    assert not cli.plan(by_job("1.4"), by_job("1.5")).alarms
    tool = [[o.hook(o.job(container=migration(f"flyway:{n}"))), o.deployment()] for n in (9, 10)]
    assert not cli.plan(*tool).alarms


def test_a_setup_job_counts_if_it_is_given_a_database(cli):
    def side(tag, **variables):
        job = o.job("prepare", {"image": f"app:{tag}", "args": ["setup"], **env(**variables)})
        return [o.hook(job), o.deployment(container={"image": f"app:{tag}"})]

    assert found(cli.plan(side("2.0", DB_HOST="a"), side("4.0", DB_HOST="a")), FORMAT)
    plan = cli.plan(side("2.0"), side("4.0"))
    assert {rule for _, rule, _ in plan.alarms} == {"major-upgrade"}


def test_a_job_that_migrates_objects_is_no_database_migration(cli):
    def side(tag):
        job = o.job(
            container={"image": f"app:{tag}", "args": ["migrate"]}, serviceAccountName="web"
        )
        return [
            *o.rights("web", "- pods get"),
            o.hook(job, "PostSync"),
            o.deployment(container={"image": f"app:{tag}"}),
        ]

    assert not found(cli.plan(side("1.4"), side("2.0")), FORMAT)


def test_an_operators_resource_that_names_a_version(cli):
    def cluster(tag):
        spec = {"imageName": f"example.com/postgresql:{tag}"}
        return [o.thing("postgresql.cnpg.io/v1", "Cluster", "db", spec=spec)]

    def zalando(version):
        return [
            o.thing(
                "acid.zalan.do/v1", "postgresql", "db", spec={"postgresql": {"version": version}}
            )
        ]

    assert found(cli.plan(cluster("16.4"), cluster("17.0")), FORMAT) == {"Cluster/db": "warning"}
    assert found(cli.plan(zalando("15"), zalando(16)), FORMAT) == {"postgresql/db": "warning"}
    assert not cli.plan(cluster("16.4"), cluster("16.6")).alarms


def test_tags_that_do_not_tell_are_named_as_not_checked(cli):
    plan = cli.plan(*([database(f"postgres@sha256:{n * 64}")] for n in "ab"))
    assert not plan.alarms and any("do not say whether" in line for line in plan["not_checked"])


CHOWN = [
    {
        "name": "own",
        "image": "sh:1",
        "command": ["chown", "-R", "2", "/data"],
        "volumeMounts": [DATA],
    }
]


def as_user(image="app:1", init=None, **context):
    more = {"initContainers": init} if init else {}
    return [database(image, securityContext=context, **more)]


@pytest.mark.parametrize(
    ("old", "new", "fires"),
    [
        (as_user(runAsUser=1), as_user(runAsUser=2), True),
        (as_user(), as_user(runAsUser=2), True),
        (as_user(runAsUser=0), as_user(runAsNonRoot=True), True),
        (as_user(runAsUser=1), as_user(runAsUser=2, fsGroup=2), False),
        (as_user(runAsUser=1), as_user(init=CHOWN, runAsUser=2), False),
        (as_user(runAsUser=1), as_user(runAsUser=0), False),
        (as_user(init=CHOWN, runAsUser=1), as_user(runAsUser=2, fsGroup=2), True),
        (as_user("postgres:16", runAsUser=1), as_user("postgres:16", runAsUser=2, fsGroup=2), True),
        (
            as_user(runAsUser=1, fsGroup=9),
            as_user(runAsUser=2, fsGroup=9, fsGroupChangePolicy="OnRootMismatch"),
            True,
        ),
        (as_user(runAsUser=1, runAsGroup=1), as_user(runAsUser=1, runAsGroup=2), True),
        (as_user(runAsUser=1, runAsGroup=0), as_user(runAsUser=1, runAsGroup=2, fsGroup=2), False),
        (as_user(runAsUser=1), as_user(runAsUser=1, runAsGroup=1), False),
        (as_user(runAsUser=1, fsGroup=5), as_user(runAsUser=1), True),
        (as_user(runAsUser=1, fsGroup=5), as_user(runAsUser=1, runAsGroup=5), False),
    ],
)
def test_another_user_or_group(cli, old, new, fires):
    assert found(cli.plan(old, new), ACCESS) == ({"StatefulSet/db": "warning"} if fires else {})


def test_fs_group_does_not_reach_a_shared_volume_and_a_scratch_volume_has_no_old_files(cli):
    def side(user, volumes):
        context = {"runAsUser": user, "fsGroup": user}
        pod = o.deployment(container={"volumeMounts": [DATA]}, securityContext=context, **volumes)
        return [o.claim(accessModes=["ReadWriteMany"]), pod]

    assert found(cli.plan(side(1, CLAIMED), side(2, CLAIMED)), ACCESS)
    scratch = {"volumes": [{"name": "data", "emptyDir": {}}]}
    assert not cli.plan(side(1, scratch), side(2, scratch)).alarms


def mounting(*mounts, **variables):
    listed = [{"name": "data", "mountPath": path, "subPath": sub} for path, sub in mounts]
    return [database("app:1", container={"volumeMounts": listed, **env(**variables)})]


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        (mounting(("/data", "")), mounting(("/srv", "")), "at `/srv`, and had them at `/data`"),
        (mounting(("/data", "")), mounting(("/data", "v2")), "folder `/v2`"),
        (mounting(("/data", "v1")), mounting(("/data", "")), "at `/data/v1`"),
        (mounting(("/data", "")), mounting(), "no longer mounts"),
        (
            mounting(("/data", ""), PGDATA="/data/a"),
            mounting(("/data", ""), PGDATA="/data/b"),
            "PGDATA",
        ),
        (mounting(("/data", ""), DIR="/data/db"), mounting(("/srv", ""), DIR="/srv/other"), "/srv"),
        (mounting(("/data", ""), DIR="/data/db"), mounting(("/srv", ""), DIR="/srv/db"), None),
        (mounting(("/data", "")), mounting(("/data/", ""), ("/logs", "logs")), None),
        (mounting(("/data/db", "db")), mounting(("/data", "")), None),
    ],
)
def test_another_path(cli, old, new, says):
    plan = cli.plan(old, new)
    assert says in plan.finding(ACCESS)["evidence"] if says else not plan.alarms
