"""A policy that denies by CEL, whoever enforces it, and its answer to one write."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from planner.common import limits
from planner.common.text import code, one_line, shorten
from planner.kube import kinds
from planner.kube.cel.evaluator import Failed, NotEvaluated, evaluate, holds
from planner.kube.inventory import Inventory
from planner.kube.policies.writes import Write, as_admitted
from planner.kube.resource import Resource, ResourceId
from planner.kube.selectors import selects
from planner.yamlio.fields import Body, Json, mapping, mappings, string

_UNSEEN_LABELS = "the labels of its Namespace, which were not seen, exempt it"


class Denial(NamedTuple):
    #: Completes "… denies it".
    why: str
    #: Empty when it is certain; otherwise what it depends on.
    unless: str = ""
    #: It is not known to deny it: an expression could not be evaluated.
    is_open: bool = False


@dataclass(frozen=True, eq=False)
class Policy:
    #: The policy, and then its binding if it has one.
    parts: tuple[Resource, ...]
    #: In the form of a ValidatingAdmissionPolicy's.
    spec: Body
    #: None where the labels of a Namespace that is not at hand decide.
    sees: Callable[[Write], bool | None]
    param_ref: Body = field(default_factory=dict)
    #: What may exempt a write, in words that follow "unless".
    exemption: Callable[[Write], str] = lambda _: ""
    #: An update passes if the object broke the policy before.
    spares_old_faults: bool = False
    #: The PolicyExceptions that name it.
    exceptions: tuple[Resource, ...] = ()

    @property
    def id(self) -> ResourceId:
        return self.parts[0].id

    @property
    def param_kind(self) -> kinds.Kind | None:
        named = mapping(self.spec, "paramKind")
        group = string(named, "apiVersion").rpartition("/")[0]
        return (group, string(named, "kind")) if named and self.param_ref else None

    def reads_label(self, key: str) -> bool:
        return any(key in repr(one.spec) for one in (*self.parts, *self.exceptions))

    @property
    def reads_namespaces(self) -> bool:
        return any(map(self.reads_label, ("namespaceSelector", "namespaceObject")))

    def params(self, namespace: str, objects: Inventory) -> list[Resource]:
        """Without a namespace of its own, a reference looks in that of the write."""
        home, name = string(self.param_ref, "namespace") or namespace, self.param_ref.get("name")
        return [
            one
            for one in (objects.of_kind(self.param_kind) if self.param_kind else ())
            if one.id.namespace in ("", home)
            and (
                one.id.name == name if name else selects(self.param_ref.get("selector"), one.labels)
            )
        ]

    def denial(
        self, write: Write, objects: Inventory, shows_all: Callable[[ResourceId], bool]
    ) -> Denial | None:
        """`shows_all` says whether the cluster was asked for an object."""
        if (is_seen := self.sees(write)) is False:
            return None
        found = sorted(self._denials(write, objects, shows_all), key=lambda one: bool(one.unless))
        if not found:
            return None
        if self.spares_old_faults and write.old:
            earlier = replace(write, resource=write.old)
            if any(not one.is_open for one in self._denials(earlier, objects, shows_all)):
                return None
        unless = found[0].unless or ("" if is_seen else _UNSEEN_LABELS) or self.exemption(write)
        return found[0]._replace(unless=unless)

    def _denials(
        self, write: Write, objects: Inventory, shows_all: Callable[[ResourceId], bool]
    ) -> Iterator[Denial]:
        if self.param_kind is None:
            yield from _Run(self.spec, write, None).denials()
            return
        params = self.params(write.resource.id.namespace, objects)
        for one in params:
            yield from _Run(self.spec, write, one, objects.crds.get(one.type)).denials()
        home = string(self.param_ref, "namespace") or write.resource.id.namespace
        is_cluster_wide = not kinds.is_namespaced(self.param_kind)
        key = ResourceId(
            *self.param_kind, "" if is_cluster_wide else home, string(self.param_ref, "name")
        )
        is_needed = self.param_ref.get("parameterNotFoundAction") != "Allow"
        if not params and not shows_all(key):
            yield Denial(
                "", f"its parameters, a {code(key.kind)} that was not seen, allow it", True
            )
        elif not params and is_needed and _fails_closed(self.spec):
            yield Denial(f", since its parameters, a {code(key.kind)}, do not exist")


def meets(conditions: list[Body], write: Write) -> bool | None:
    """None if one of them cannot be evaluated."""
    answers = [_Run({}, write, None).check(one) for one in conditions]
    return False not in answers and (all(one is True for one in answers) or None)


def _fails_closed(spec: Body) -> bool:
    return spec.get("failurePolicy") != "Ignore"


class _Run:
    """The expressions of a policy, on one write with one object of parameters."""

    def __init__(
        self, spec: Body, write: Write, params: Resource | None, crd: Resource | None = None
    ) -> None:
        self._spec, self._write = spec, write
        self._is_secret = kinds.SECRET in (write.resource.type, params and params.type)
        self._given = {**write.variables, "params": params and as_admitted(params, crd)}
        self._given["variables"] = {}
        self._errors: dict[str, Failed | NotEvaluated] = {}

    def denials(self) -> Iterator[Denial]:
        # The API server does not give the Namespace to its conditions.
        namespace, self._given["namespaceObject"] = self._given["namespaceObject"], None
        conditions = [self.check(one) for one in mappings(self._spec, "matchConditions")]
        self._given["namespaceObject"] = namespace
        if any(answer is False for answer in conditions):
            return
        errors = [answer for answer in conditions if isinstance(answer, Denial)]
        if errors and not errors[0].is_open:
            yield from errors[:1] if _fails_closed(self._spec) else ()
            return
        for variable in mappings(self._spec, "variables"):
            self._define(string(variable, "name"), string(variable, "expression"))
        for validation in mappings(self._spec, "validations"):
            answer = self.check(validation)
            if answer is False:
                unless = errors[0].unless if errors else self._doubt(validation)
                yield Denial(f": {self._message(validation)}", unless)
            elif isinstance(answer, Denial) and (answer.is_open or _fails_closed(self._spec)):
                yield answer

    def _define(self, name: str, expression: str) -> None:
        """The server evaluates a variable only when it is read, so an error waits until then."""
        try:
            value = self._run(evaluate, expression)
            if len(json.dumps(value, default=str)) > limits.CEL_VALUE_BYTES:
                raise NotEvaluated("it costs too much")
            self._given["variables"][name] = value
        except (Failed, NotEvaluated) as error:
            self._errors[name] = error

    def _run(self, function: Callable[[str, Body], Json], expression: str) -> Json:
        try:
            return function(expression, self._given)
        except Failed as error:
            read = re.findall(r"\bvariables\.(\w+)", expression)
            raise next((self._errors[n] for n in read if n in self._errors), error) from None

    def check(self, entry: Body) -> bool | Denial:
        expression = string(entry, "expression")
        shown = code(shorten(one_line(expression), 120))
        try:
            return bool(self._run(holds, expression))
        except Failed as error:
            return Denial(f", since in {shown} {error}", "the cluster fills that in")
        except NotEvaluated as error:
            return Denial("", f"it meets {shown}, which could not be evaluated: {error}", True)

    def _doubt(self, validation: Body) -> str:
        """What was given to the expressions that is only a guess."""
        entries = (*mappings(self._spec, "matchConditions"), *mappings(self._spec, "variables"))
        text = " ".join(string(one, "expression") for one in (*entries, validation))
        if "userInfo" in text:
            return "it exempts the account that Argo CD uses there"
        if "namespaceObject" in text and (
            self._write.namespace_labels is None or "annotations" in text
        ):
            return "its Namespace, which was not seen in full, exempts it"
        if self._is_secret and re.search(r"(oldObject|params)\b.*\bdata\b", text):
            return "the values of the live Secret, which are not read, allow it"
        is_filled = re.search(r"\.\??(status|uid|creationTimestamp|generation|clusterIPs?)\b", text)
        return "what the cluster fills in allows it" if is_filled else ""

    def _message(self, validation: Body) -> str:
        """One that is made from a Secret could hold its values."""
        said = string(validation, "message") or string(validation, "expression")
        if (expression := string(validation, "messageExpression")) and not self._is_secret:
            with suppress(Failed, NotEvaluated):
                said = string(self._run(evaluate, expression)).strip() or said
        return code(shorten(" ".join(said.split()).removesuffix("."), 200))
