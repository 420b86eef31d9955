"""Adds a release of Kubernetes to planner/kube/builtin.json.

    python -m tests.support.builtin_table 1.37 ../kubernetes

The folder is a checkout of that release. If the kube-apiserver on PATH is of the same release, it
says what is served and enforced; otherwise the checkout's published schema does. Releases are
added oldest first. planner/kube/builtin.py describes the table's form.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from planner.kube.history import History
from planner.rehearsal.control_plane import control_plane
from tests.support import builtin_source
from tests.support.builtin_constraints import enforced

TABLE = Path(__file__).parents[2] / "planner/kube/builtin.json"
SCALARS = {"Quantity": "quantity", "IntOrString": "int-or-string", "Time": "string"}
OPAQUE = ("JSONSchemaProps", "RawExtension", "FieldsV1", "MicroTime", "JSON")
SECTIONS = ("kinds", "types", "required", "enums", "prereleases")
HISTORIES = ("served", "known", "kept", "allowed", "features")


def describe_all(document, is_served):
    """The kinds that `is_served` picks from an OpenAPI document, and the structs in them."""
    definitions, types = document["definitions"], {}

    def describe(schema):
        if "$ref" in schema:
            return named(schema["$ref"].rpartition("/")[2])
        if schema["type"] == "array":
            keys = ",".join(schema.get("x-kubernetes-list-map-keys", []))
            if schema.get("x-kubernetes-list-type") == "set":
                keys = "="
            merge_key = schema.get("x-kubernetes-patch-merge-key", "")
            return f"[{keys}|{merge_key}]{describe(schema['items'])}"
        if "additionalProperties" in schema:
            return "{}" + describe(schema["additionalProperties"])
        if schema.get("format") in ("byte", "int32"):
            return schema["format"]
        return schema["type"]

    def named(full):
        last = full.rpartition(".")[2]
        if last in SCALARS or last.startswith(OPAQUE):
            return SCALARS.get(last, "any")
        name = ".".join(full.split(".")[-3:])
        if name not in types:
            types[name] = {}
            for field, schema in definitions[full].get("properties", {}).items():
                types[name][field] = "any" if field == "status" else describe(schema)
        return name

    kinds = {}
    for full, definition in definitions.items():
        declared = definition.get("x-kubernetes-group-version-kind", [])
        if len(declared) == 1:
            group, version, kind = (declared[0][key] for key in ("group", "version", "kind"))
            if place := is_served(group, version, kind):
                entry = kinds.setdefault(f"{group}/{kind}", {**place, "versions": {}})
                entry["versions"][version] = named(full)
    return kinds, types


def from_server(plane):
    def is_served(group, version, kind):
        served = plane.http.get(f"/apis/{group}/{version}" if group else "/api/v1")
        for resource in served.json()["resources"] if served.ok else []:
            if resource["kind"] == kind and "/" not in resource["name"]:
                return {"plural": resource["name"], "namespaced": resource["namespaced"]}
        return None

    return describe_all(plane.http.get("/openapi/v2").json(), is_served)


def from_schema(document, table, minor):
    """It has all that a gate could turn on. A beta is on only for a kind that had one on."""
    places = {key: {**entry} for key, entry in table["kinds"].items()}
    for path, methods in document.get("paths", {}).items():
        about = methods.get("post", {}).get("x-kubernetes-group-version-kind")
        if about and "{name}" not in path:
            place = {"plural": path.rpartition("/")[2], "namespaced": "{namespace}" in path}
            places[f"{about['group']}/{about['kind']}"] = place

    def is_served(group, version, kind):
        key = f"{group}/{kind}"
        had = (v for v in table["kinds"].get(key, {}).get("versions", ()) if "beta" in v)
        was_on = any(holds(table, "served", f"{group}/{v}/{kind}", minor - 1) for v in had)
        _, end, _ = table["prereleases"].get(f"{group}/{version}/{kind}", (0, minor + 1, ""))
        is_on = "alpha" not in version and ("beta" not in version or (was_on and minor < end))
        return places.get(key) if is_on else None

    return describe_all(document, is_served)


def holds(table, section, key, minor):
    return History(table[section].get(key, [0])).holds(minor)


def record(table, section, key, minor, state, before):
    """`before` is the state in the earlier releases, if the table has not met the key."""
    earlier = [m for m in table[section].get(key, [0] if before else []) if m < minor]
    table[section][key] = earlier + [minor] * (len(earlier) % 2 != state)
    if minor == table["oldest"]:
        table[section][key] = [0] * state
    if table[section][key] == [0] and section != "features":
        del table[section][key]


def add_kinds(table, minor, kinds, types):
    for key in {*table["kinds"], *kinds}:
        group, _, kind = key.partition("/")
        had, has = (side.get(key, {}).get("versions", {}) for side in (table["kinds"], kinds))
        for version in {*had, *has}:
            name = f"{group}/{version}/{kind}"
            record(table, "served", name, minor, version in has, version in had)
        table["kinds"][key] = {**(kinds.get(key) or table["kinds"][key]), "versions": had | has}
    for struct, has in types.items():
        had = table["types"].get(struct, has)
        for field in {*had, *has}:
            record(table, "known", f"{struct}.{field}", minor, field in has, field in had)
        table["types"][struct] = had | has


def add_gates(table, minor, checkout, types):
    """A gate that has been taken out of the list stays as it last was."""
    for name, stages in builtin_source.gates(checkout).items():
        is_new = name not in table["features"]
        for at in range(table["oldest"] if is_new else minor, minor + 1):
            states = [on for since, on in stages if (minor if since is None else since) <= at]
            record(table, "features", name, at, states[-1] if states else False, False)
    gated = builtin_source.field_gates(checkout, table["features"])
    features = {name for name in table["features"] if holds(table, "features", name, minor)}
    for struct, field in ((struct, field) for struct, fields in types.items() for field in fields):
        key, is_old = f"{struct}.{field}", field in table["types"].get(struct, ())
        is_kept = key not in gated or bool(features & {*gated[key]})
        record(table, "kept", key, minor, is_kept, is_old or key not in gated)


def add_constraints(table, minor, required, enums, types):
    """An enum that is first published is taken to have held before."""
    table["required"] = {s: f for s, f in table["required"].items() if s not in types} | required
    for struct, fields in enums.items():
        for field, words in fields.items():
            had = table["enums"].setdefault(struct, {}).get(field, words)
            for word in {*had, *words}:
                key = f"{struct}.{field}={word}"
                record(table, "allowed", key, minor, word in words, word in had)
            table["enums"][struct][field] = sorted({*had, *words})


def add_constants(table, minor, checkout):
    """With no server to ask, a new constant of an enum's type counts as allowed."""
    for struct, fields in table["enums"].items():
        for field, words in fields.items():
            for word in builtin_source.enum_values(checkout, struct, field) - {*words}:
                record(table, "allowed", f"{struct}.{field}={word}", minor, True, False)
                fields[field] = sorted([*fields[field], word])


def has_server(minor):
    if not shutil.which("kube-apiserver"):
        return False
    said = subprocess.run(["kube-apiserver", "--version"], capture_output=True, text=True).stdout
    return f"v1.{minor}." in said


def add(table, minor, checkout):
    table["prereleases"] |= builtin_source.lifecycles(checkout)
    if has_server(minor):
        with control_plane(controllers=False) as plane:
            kinds, types = from_server(plane)
            required, enums = enforced(plane, kinds, types)
        add_constraints(table, minor, required, enums, types)
        table["servers"] = sorted({*table["servers"], minor})
    else:
        document = json.loads((checkout / "api/openapi-spec/swagger.json").read_bytes())
        kinds, types = from_schema(document, table, minor)
        add_constants(table, minor, checkout)
    add_gates(table, minor, checkout, types)
    add_kinds(table, minor, kinds, types)
    table["prereleases"] = {
        key: life
        for key, life in table["prereleases"].items()
        if not key.endswith(("List", "Review", "Request")) and life[1] > table["oldest"]
    }
    table["minor"] = minor


def as_text(table):
    def rows(entries):
        lines = (f'"{key}":{json.dumps(entries[key], separators=",:")}' for key in sorted(entries))
        return "{\n" + ",\n".join(lines) + "\n}"

    head = json.dumps({key: table[key] for key in ("oldest", "minor", "servers")})[:-1]
    parts = (f'"{key}":{rows(table[key])}' for key in (*SECTIONS, *HISTORIES))
    return f"{head},\n" + ",\n".join(parts) + "}\n"


def empty(minor):
    return {"oldest": minor, "servers": [], **{key: {} for key in (*SECTIONS, *HISTORIES)}}


if __name__ == "__main__":
    release, folder, *other = sys.argv[1:]
    wanted, file = int(release.split(".")[1]), Path(other[0]) if other else TABLE
    so_far = json.loads(file.read_bytes()) if file.exists() else empty(wanted)
    if wanted - so_far.get("minor", wanted) not in (0, 1):
        sys.exit(f"the table ends at 1.{so_far['minor']}: give that release, or the next one")
    add(so_far, wanted, Path(folder))
    file.write_text(as_text(so_far))
