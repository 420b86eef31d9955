"""The required fields and enums that the API server publishes, as far as it enforces them.

OpenAPI calls a field required if its Go tag lacks `omitempty`, and lists every constant of a type.
So each claim is tried in a dry run. The server names all the faults of an object at once, which
lets the object be a bare path down to the field.
"""

import re
from collections import deque

# The kinds that users write come first, so that a shared struct is tried where it matters most.
FIRST = ("apps/Deployment", "/Service", "/PersistentVolumeClaim")
UNKNOWN = "Unheard"


def enforced(plane, kinds, types):
    schemas, places = published(plane), shortest_paths(kinds, types)
    required, enums = {}, {}
    for name, (kind, path) in places.items():
        schema = schemas.get(name, {})
        for field in sorted(schema.get("required", [])):
            if any(is_at(cause, (*path, field)) for cause in faults(plane, kind, path, {})):
                required.setdefault(name, []).append(field)
        for field, about in sorted(schema.get("properties", {}).items()):
            if words := [word for word in about.get("items", about).get("enum", []) if word]:
                wrong = {field: [UNKNOWN] if "items" in about else UNKNOWN}
                if any(UNKNOWN in cause["message"] for cause in faults(plane, kind, path, wrong)):
                    enums.setdefault(name, {})[field] = words
    return required, enums


def published(plane):
    """Only version 3 of the document has the enums."""
    schemas = {}
    for entry in plane.http.get("/openapi/v3").json()["paths"].values():
        components = plane.http.get(entry["serverRelativeURL"]).json().get("components", {})
        for full, schema in components.get("schemas", {}).items():
            schemas[".".join(full.split(".")[-3:])] = schema
    return schemas


def shortest_paths(kinds, types):
    """For each struct, a kind that holds it and the path there, in which 0 is a list's item."""
    places = {}
    for key in sorted(kinds, key=lambda key: (key not in FIRST, key)):
        for version, root in kinds[key]["versions"].items():
            queue = deque([(root, ())])
            while queue:
                written, path = queue.popleft()
                if written.startswith("["):
                    queue.append((written.partition("]")[2], (*path, 0)))
                elif written in types and written not in places:
                    places[written] = ((key, version, kinds[key]), path)
                    queue.extend((child, (*path, field)) for field, child in types[written].items())
    return places


def faults(plane, kind, path, body):
    """What the server says of an object that has this body at the path, and nothing else."""
    key, version, about = kind
    group, _, name = key.partition("/")
    for step in reversed(path):
        body = [body] if step == 0 else {step: body}
    body = {"metadata": {}, **body, "apiVersion": f"{group}/{version}".lstrip("/"), "kind": name}
    body["metadata"]["name"] = "tried"
    base = f"/apis/{group}/{version}" if group else "/api/v1"
    scope = "/namespaces/default" if about["namespaced"] else ""
    answer = plane.http.post(f"{base}{scope}/{about['plural']}?dryRun=All", json=body).json()
    return answer.get("details", {}).get("causes", []) if answer["kind"] == "Status" else []


def is_at(cause, path):
    """The server's paths skip some levels and differ in case, so the last two names decide."""
    wanted = ".".join([step for step in path if step != 0][-2:])
    field = re.sub(r"\[\d+\]", "", cause.get("field", ""))
    return f".{wanted}.".lower() in f".{field}.".lower()
