"""Custom objects against a real API server, with the CRDs and the examples in some folders.

    python -m tests.differential.custom OBJECTS SEED FOLDER...

Each example is changed where its CRD has a CEL rule, and sent in a dry run: half as a new object,
and half as an update of the example.
"""

import copy
import random
import re
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from planner.common.errors import PlannerError
from planner.kube import crds
from planner.kube.cel.newer_functions import rules_in
from planner.kube.resource import Resource, ResourceId
from planner.kube.server import custom
from planner.kube.server.schemas import CEL_RULES, child_schema, children
from planner.rehearsal.api import Api
from planner.rehearsal.control_plane import control_plane
from planner.yamlio import reader
from planner.yamlio.fields import get, mapping, mappings, put, string, without

CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
TEXTS = ["", "a", "*", "other", "Not Valid!", "/a//b", "10.0.0.1", "10.0.0.0/8", "5s", "1h", "1Gi"]


def documents(folder):
    for file in sorted(Path(folder).rglob("*.y*ml")):
        with suppress(PlannerError):
            found = reader.documents(file.read_text(errors="replace"), str(file))
            yield from (one.value for one in found if string(one.value, "kind"))


def places(value, schema, at=(), rules=""):
    """Each field under a rule, with the text of the rules above it."""
    rules += " ".join(string(rule, "rule") for rule in mappings(schema, CEL_RULES))
    if at[:1] not in (("metadata",), ("status",), ("kind",), ("apiVersion",)):
        yield from [(at, schema, rules)] if rules else ()
        for key, item in children(value):
            yield from places(item, child_schema(schema, key) or {}, (*at, key), rules)


def sample(schema, rules, chance, depth=0):
    """A value of the schema's type, often one that a rule names."""
    rules += " ".join(string(rule, "rule") for rule in mappings(schema, CEL_RULES))
    if "enum" in schema:
        return chance.choice(schema["enum"])
    match schema.get("type"):
        case "object":
            fields = mapping(schema, "properties")
            named = [key for key in fields if key in rules and depth < 3 and chance.random() < 0.4]
            keys = dict.fromkeys([*schema.get("required", ()), *named])
            own = {key: sample(fields.get(key, {}), rules, chance, depth + 1) for key in keys}
            if more := mapping(schema, "additionalProperties"):
                own[sample({}, rules, chance)] = sample(more, rules, chance, depth + 1)
            return own
        case "array":
            count = chance.choice([0, 1, 1, 2])
            return [sample(schema["items"], rules, chance, depth + 1) for _ in range(count)]
        case "boolean":
            return chance.random() < 0.5
        case "integer" | "number":
            return chance.choice([0, 1, 2, 80, 100, 1000])
    quoted = [a or b for a, b in re.findall(r"'([^']*)'|\"([^\"]*)\"", rules)]
    return chance.choice(quoted if quoted and chance.random() < 0.5 else TEXTS)


def mutated(body, schema, chance):
    if not (found := list(places(body, schema))):
        return None
    at, node, rules = chance.choice(found)
    value, how = get(body, *at), chance.random()
    if isinstance(value, dict) and (fields := mapping(node, "properties")) and how < 0.8:
        key = chance.choice([key for key in fields if key in rules] or list(fields))
        result = put(body, (*at, key), sample(fields[key], rules, chance))
    elif isinstance(value, list) and value and how < 0.6:
        result = put(body, at, chance.choice([[*value, chance.choice(value)], value[::-1]]))
    elif at and isinstance(at[-1], str) and how > 0.75:
        result = without(body, at)
    else:
        result = put(body, at, sample(node, rules, chance)) if at else body
    is_whole = all(result.get(key) == body.get(key) for key in ("apiVersion", "kind", "metadata"))
    return copy.deepcopy(result) if is_whole and result != body else None


def install(plane, bodies):
    """The CRDs that have a rule, without their conversion, by kind."""
    found = {}
    for body in (one for one in bodies if one["kind"] == "CustomResourceDefinition"):
        name = string(body, "metadata", "name")
        crd = Resource(ResourceId("", "", "", name), without(body, ("spec", "conversion")))
        has_rule = any(any(rules_in(one.schema)) for one in crds.versions(crd).values())
        if has_rule and plane.http.post(CRDS, json=crd.body).ok:
            found[crds.defined_kind(body)] = crd
    return found


def stored_examples(plane, bodies, defined):
    """Each example that the server takes, with its CRD and its address."""
    for number, body in enumerate(bodies):
        crd = defined.get((string(body, "apiVersion").partition("/")[0], body["kind"]))
        if crd and body["apiVersion"].partition("/")[2] in crds.served(crd):
            home = "/namespaces/default" if crd.spec["scope"] == "Namespaced" else ""
            path = f"/apis/{body['apiVersion']}{home}/{crd.spec['names']['plural']}"
            body = {**without(body, ("status",)), "metadata": {"name": f"example-{number}"}}
            for _ in range(50):
                if (answer := plane.http.post(path, json=body)).status_code != 404:
                    break
                time.sleep(0.1)
            if answer.ok:
                yield body, crd, path, answer.json()["metadata"]


def compare(plane, bodies, wanted, seed):
    """Counts, and each object on which the planner and the server differ."""
    chance, minor = random.Random(seed), Api(plane).minor
    examples = list(stored_examples(plane, bodies, install(plane, bodies)))
    counts, differences = Counter(examples=len(examples)), []
    while counts["objects"] < wanted:
        old, crd, path, metadata = chance.choice(examples)
        key, is_update = ResourceId("", "", "", ""), counts["objects"] % 2
        schema = custom.schema_of(Resource(key, old), crd)
        new = mutated(old, schema, chance)
        if new and chance.random() < 0.3:
            new = mutated(new, schema, chance)
        if not new:
            continue
        if is_update:
            address = f"{path}/{metadata['name']}?dryRun=All"
            answer = plane.http.put(address, json={**new, "metadata": metadata})
        else:
            new["metadata"] = {"name": "fresh"}
            answer = plane.http.post(f"{path}?dryRun=All", json=new)
        live = Resource(key, old) if is_update else None
        found = custom.violations(Resource(key, new), crd, live, minor)
        is_blocker = any(not refusal.unless for refusal in found)
        counts.update(
            objects=1,
            refused=not answer.ok,
            by_cel=not answer.ok and is_blocker and "rule" in found[0].reason,
            agree=answer.ok == (not found) and (is_blocker or not found),
            false_blockers=answer.ok and is_blocker,
        )
        if answer.ok == bool(found) or (found and not is_blocker):
            said = "accepted" if answer.ok else answer.json()["message"]
            differences.append((said, [refusal.sentence for refusal in found]))
    return counts, differences


if __name__ == "__main__":
    number, seed, *folders = sys.argv[1:]
    total = Counter()
    for folder in folders:
        with control_plane(controllers=False) as running:
            own, differing = compare(running, list(documents(folder)), int(number), int(seed))
        for server, planner in differing:
            print("   server:", server[:300], "\n   planner:", str(planner)[:300])
        print(folder, dict(own))
        total += own
    print(f"{total['agree']} of {total['objects']} agree; {total['false_blockers']} false blockers")
    sys.exit(bool(total["false_blockers"]) or total["agree"] < 0.98 * total["objects"])
