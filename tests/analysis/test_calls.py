"""What counts as a call to a Service, and the place of a migration."""

import pytest

from tests.support import objects as o

SERVERS = [
    o.deployment("books", {"image": "books:2"}),
    o.deployment("store", {"image": "postgres:16"}),
    o.service("books"),
    o.service("store"),
]


def told(setting):
    """`NAME=value` is a variable, and anything else a command line."""
    name, _, value = setting.partition("=")
    return (
        {"env": [{"name": name, "value": value}]} if name.isupper() else {"args": setting.split()}
    )


def called(cli, setting):
    plan = cli.plan([], [*SERVERS, o.job("once", told(setting))])
    needs = [d["needs"] for d in plan["dependencies"] if d["resource"].endswith("/once")]
    return {dependency.rpartition("/")[2] for dependency in needs}


@pytest.mark.parametrize(
    "setting",
    [
        "DB=postgres://books@store.demo.svc:5432/books",
        "DB=postgres://books:1234@store/books",
        "DSN=books:1234@tcp(store:3306)/books",
        "DB=jdbc:postgresql://store:5432/books?user=books",
        "PGHOST=store",
        "BROKERS=store:9092,other:9092",
        "psql -h store -U books books",
        "sh -c until nc -z -w 2 store 5432",
        "migrate --db-host=store --database=books",
    ],
)
def test_only_the_host_is_called(cli, setting):
    assert called(cli, setting) == {"store"}


@pytest.mark.parametrize(
    "setting",
    [
        "OTEL_SERVICE_NAME=books",
        "SERVER_USER=books",
        "SECURITY_GROUP=books",
        "DB_NAME=books.demo",
        "BACKUP=s3://books/daily",
        "URL=https://example.com/books:80",
        "IMAGE=books:22",
        "books migrate books:2",
        "chown -R books:1000 /data",
        "tar -xz books",
    ],
)
def test_a_name_that_is_no_address(cli, setting):
    assert called(cli, setting) == set()


@pytest.mark.parametrize("image", ["books:2", "tools:1"])
def test_a_migration_that_is_given_its_servers_address_stays_ahead_of_them(cli, image):
    shared = {"envFrom": [{"configMapRef": {"name": "settings"}}]}
    settings = o.config_map(APP_URL="http://books:80", DB_HOST="store")
    books, migration = (
        o.deployment("books", {"image": "books:2", **shared}),
        o.job(container={"image": image, **shared}),
    )
    plan = cli.plan([], [books, *SERVERS[1:], settings, o.hook(migration)])
    assert (
        plan.place("Deployment/store") < plan.place("Job/migrate") < plan.place("Deployment/books")
    )


def test_a_migration_with_its_databases_image_follows_the_database(cli):
    migration = o.job(container={"image": "postgres:16", **told("psql -h store")})
    plan = cli.plan([], [*SERVERS, o.hook(migration)])
    assert plan.place("Deployment/store") < plan.place("Job/migrate")


def test_no_patch_is_given_that_would_put_a_migration_behind_its_servers(cli):
    creates = {"image": "books:2", "args": ["--secret", "creds"]}
    books = o.deployment("books", creates, serviceAccountName="books")
    migration = o.hook(o.job(container={"image": "books:2", **o.reads("creds")}))
    plan = cli.plan([], [books, migration, *o.rights("books", "- secrets create")])
    assert plan.place("Job/migrate") < plan.place("Deployment/books")
    assert not plan.finding("hook-ordering")["patched"]
