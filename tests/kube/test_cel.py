"""The evaluator and a CRD's rules, beside a real API server."""

import time

import pytest

from planner.kube import kinds
from planner.kube.cel.evaluator import Failed, NotEvaluated, evaluate, holds
from planner.rehearsal.control_plane import control_plane
from tests.differential import custom
from tests.rules.api.test_policies import KEEP, about, policy
from tests.support import objects as o

TRUE = [
    "[1, 2, 2].isSorted() && ![2, 1].isSorted() && [1, 2].sum() == 3",
    "[3, 1].min() == 1 && ['a', 'b'].max() == 'b'",
    "[1, 2, 1].indexOf(1) == 0 && [1, 2, 1].lastIndexOf(1) == 2 && ['a'].indexOf('b') == -1",
    r"'a1 b22'.findAll('([a-z])(\\d+)') == ['a1', 'b22'] && 'a1 b2'.findAll('\\d', 1) == ['1']",
    "'f(x)'.find('[(].') == '(x' && 'a'.find('b') == ''",
    "quantity('1Gi') == quantity('1024Mi') && quantity('1').isGreaterThan(quantity('999m'))",
    "quantity('500m').add(1).asApproximateFloat() == 1.5 && !quantity('500m').isInteger()",
    "quantity('2k').sub(quantity('1k')).asInteger() == 1000 && !isQuantity('1GB')",
    "isIP('::1') && !isIP('010.0.0.1') && !isIP('::ffff:1.2.3.4') && !isIP('fe80::1%eth0')",
    "ip('127.0.0.1').isLoopback() && ip('::').isUnspecified() && ip('10.0.0.1').family() == 4",
    "ip('10.0.0.1').isGlobalUnicast() && ip('ff02::1').isLinkLocalMulticast()",
    "ip.isCanonical('2001:db8::1') && !ip.isCanonical('2001:DB8::1') && string(ip('::1')) == '::1'",
    "isCIDR('10.0.0.1/8') && !isCIDR('10.0.0.1') && cidr('10.0.0.1/8').prefixLength() == 8",
    "cidr('10.0.0.0/8').containsIP('10.1.1.1') && !cidr('10.0.0.0/8').containsCIDR('10.0.0.0/7')",
    "cidr('10.0.0.1/8').masked() == cidr('10.0.0.0/8') && cidr('::1/128').ip() == ip('::1')",
    "isURL('https://a.example') && isURL('/path') && !isURL('a.example') && !isURL('http://a b')",
    "url('https://[::1]:80/a b').getHostname() == '::1' && url('https://a:80').getPort() == '80'",
    "url('https://a/b c').getEscapedPath() == '/b%20c' && url('/?a=1').getQuery() == {'a': ['1']}",
    "isSemver('1.2.3') && !isSemver('v1.2') && semver('v1.2', true).isLessThan(semver('1.10.0'))",
    "semver('1.2.3-rc.1').compareTo(semver('1.2.3')) == -1 && semver('1.2.3').minor() == 2",
    "format.dns1123Label().validate('A_').hasValue()",
    "!format.dns1123LabelPrefix().validate('web-').hasValue()",
    "sets.contains([1, 2], [1]) && [5].all(i, v, i < v) && {'a': 1}.?b.orValue(2) == 2",
    "'A,b'.lowerAscii().split(',').join('-') == 'a-b' && '%s'.format(['a']) == 'a'",
    "duration('1h30m') > duration('89m') && size('é') == 1",
]


@pytest.mark.parametrize("expression", TRUE)
def test_the_functions_of_kubernetes(expression):
    assert holds(expression, {})


@pytest.mark.parametrize(
    ("expression", "error"),
    [
        ("self.absent == 1", Failed),
        ("self.items[9999] == 1", Failed),
        ("ip('hunter2').family() == 4", Failed),
        ("authorizer.path('/').check('get').allowed()", NotEvaluated),
        ("self.items +", NotEvaluated),
        ("self.items.all(a, self.items.all(b, a + b >= 0))", NotEvaluated),
        ("['x']" + ".map(a, a + a + a + a)" * 20, NotEvaluated),
        ("'aaaa'" + ".replace('a', 'aaaaaaaaaaaaaaaa')" * 12, NotEvaluated),
    ],
)
def test_errors_hold_no_value(expression, error):
    with pytest.raises(error) as raised:
        evaluate(expression, {"self": {"items": list(range(1000))}})
    assert "hunter2" not in str(raised.value)


def field(kind, *rules, **more):
    listed = [rule if isinstance(rule, dict) else {"rule": rule} for rule in rules]
    bound = {"string": {"maxLength": 20}, "array": {"maxItems": 5}}.get(kind, {})
    return {
        "type": kind,
        **bound,
        **more,
        **({"x-kubernetes-validations": listed} if rules else {}),
    }


PORT = field(
    "object",
    "!has(self.namespace) || self.namespace != 'other'",
    required=["name"],
    properties={
        "name": field("string"),
        "namespace": field("string"),
        "number": field("integer", "self >= oldSelf"),
    },
)
KEYED = {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"]}
SPEC = field(
    "object",
    "self.min <= self.max",
    "self.mode != 'Fast' || has(self.max__dash__wait)",
    "!has(self.max__dash__wait) || self.max__dash__wait <= duration('10m')",
    "!has(self.ratio) || self.ratio * 2.0 < 100.0",
    properties={
        "min": field("integer", default=1),
        "max": field("integer"),
        "ratio": field("number"),
        "mode": field("string", enum=["Fast", "Slow"], default="Slow"),
        "max-wait": field("string", format="duration", enum=["5s", "1h"]),
        "address": field("string", "isIP(self) || isCIDR(self)", nullable=True),
        "owner": field("string", {"rule": "oldSelf.orValue('a') == self", "optionalOldSelf": True}),
        "zones": field(
            "array", "self == oldSelf", items=field("string"), **{"x-kubernetes-list-type": "set"}
        ),
        "ports": field("array", "self.all(p, p.name != '*')", items=PORT, **KEYED),
    },
)
EXAMPLES = [
    o.widget(max=3, zones=["a", "b"], ports=[{"name": "a", "number": 2}, {"name": "b"}]),
    o.widget(min=2, max=80, owner="a", address="10.0.0.1", ratio=1, **{"max-wait": "5s"}),
]


@pytest.fixture(scope="module")
def plane():
    with control_plane(controllers=False) as started:
        yield started


on_a_server = pytest.mark.needs("etcd", "kube-apiserver", "kubectl")


@on_a_server
@pytest.mark.xdist_group("cel")
def test_changed_objects_get_the_servers_answer(plane):
    counts, differences = custom.compare(plane, [o.crd(SPEC), *EXAMPLES], 400, seed=1)
    assert differences == [] and counts["examples"] == 2 and counts["by_cel"] > 80


@on_a_server
@pytest.mark.xdist_group("cel")
def test_the_server_finds_the_same_expressions_true(plane):
    """It names the first validation that fails."""
    objects = policy(match=about("configmaps"))
    checks = [{"expression": expression} for expression in (*TRUE, "false")]
    for body in (o.changed(objects[0], spec__validations=checks), objects[1]):
        path = f"/apis/{body['apiVersion']}/{kinds.plural((kinds.ADMISSION, body['kind']))}"
        assert (made := plane.http.post(path, json=body)).ok, made.text
    for _ in range(100):
        answer = plane.http.post("/api/v1/namespaces/default/configmaps?dryRun=All", json=KEEP)
        if not answer.ok:
            break
        time.sleep(0.2)
    assert answer.json()["message"].endswith("failed expression: false")
