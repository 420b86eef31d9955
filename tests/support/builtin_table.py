"""Writes planner/kube/builtin.json from the OpenAPI document of the kube-apiserver on PATH.

    python -m tests.support.builtin_table

The table keeps names, types, list keys, required fields and enums; planner/kube/builtin.py
describes its form.
"""

import json
from pathlib import Path

from planner.rehearsal.control_plane import control_plane
from tests.support.builtin_constraints import enforced

TABLE = Path(__file__).parents[2] / "planner/kube/builtin.json"
SCALARS = {"Quantity": "quantity", "IntOrString": "int-or-string", "Time": "string"}
OPAQUE = ("JSONSchemaProps", "RawExtension", "FieldsV1", "MicroTime", "JSON")


def build(plane):
    definitions = plane.http.get("/openapi/v2").json()["definitions"]
    types = {}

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
        if len(declared) != 1:
            continue
        group, version, kind = (declared[0][key] for key in ("group", "version", "kind"))
        served = plane.http.get(f"/apis/{group}/{version}" if group else "/api/v1")
        for resource in served.json()["resources"] if served.ok else []:
            if resource["kind"] == kind and "/" not in resource["name"]:
                entry = {"plural": resource["name"], "namespaced": resource["namespaced"]}
                versions = kinds.setdefault(f"{group}/{kind}", entry).setdefault("versions", {})
                versions[version] = named(full)
    minor = plane.http.get("/version").json()["gitVersion"].split(".")[1]
    return {"minor": int(minor), "kinds": kinds, "types": types, **enforced(plane, kinds, types)}


def as_text(table):
    def rows(entries):
        lines = (f'"{key}":{json.dumps(entries[key], separators=",:")}' for key in sorted(entries))
        return "{\n" + ",\n".join(lines) + "\n}"

    parts = (f'"{key}":{rows(table[key])}' for key in ("kinds", "types", "required", "enums"))
    return f'{{"minor":{table["minor"]},\n' + ",\n".join(parts) + "}\n"


if __name__ == "__main__":
    with control_plane(controllers=False) as plane:
        TABLE.write_text(as_text(build(plane)))
