"""Writes the benchmarks' upgrades into the working directory."""

from tests.support import objects as o
from tests.support.cli import shell, write
from tests.support.servers import commit, init


def services(count, prefix="", image="app:1"):
    """`count` objects: for each service an account, settings, a Secret, a Deployment, a Service."""
    found = []
    for number in range(count // 5):
        app, name = f"part{number}", f"{prefix}part{number}"
        container = {"image": image, **o.reads(name)}
        pods = o.deployment(app, container, serviceAccountName=name, **o.mounts(name, "configMap"))
        found += [
            o.account(name),
            o.config_map(name, address=f"{app}.example.com"),
            o.secret(name, password=f"password-of-{app}"),
            o.changed(pods, metadata__name=name),
            o.service(name, app),
        ]
    return found


def renamed(count):
    write("from.yaml", services(count))
    write("to.yaml", services(count, "shop-", "app:2"))


def bumped(count):
    write("from.yaml", services(count))
    write("to.yaml", services(count, image="app:2"))


def definitions(count):
    """An operator's CRDs, of about 100 kB each. The new version adds a field to each."""
    for side, fields in (("from", 20), ("to", 21)):
        leaf = {"type": "string", "description": "What this field is for. " * 6}
        group = {"type": "object", "properties": {f"field{n}": leaf for n in range(fields)}}
        spec = {"properties": {f"group{n}": group for n in range(16)}}
        write(f"{side}.yaml", [o.crd(spec, kind=f"Widget{n}") for n in range(count)])


def fleet(count, url):
    """Applications of a remote chart, each with a values file, and a branch that bumps one."""

    def application(number, version):
        remote = {"repoURL": url, "chart": "shop", "targetRevision": version}
        remote["helm"] = {"valueFiles": [f"$values/values/shop{number}.yaml"]}
        sources = [remote, {"repoURL": o.REPOSITORY, "targetRevision": "HEAD", "ref": "values"}]
        write(f"apps/shop{number}.yaml", o.application(f"shop{number}", sources=sources))

    init()
    for number in range(count):
        application(number, "1.0.0")
        write(f"values/shop{number}.yaml", {"replicaCount": number + 2})
    commit()
    shell("git", "switch", "--quiet", "--create", "bump")
    application(0, "1.0.1")
    commit()


def estate(count, url):
    """Applications of 25 objects each, as remote charts, overlays and folders, and their parent."""
    init()
    write("base/all.yaml", services(25))
    write("base/kustomization.yaml", {"resources": ["all.yaml"]})
    for number in range(count - 1):
        name = f"shop{number}"
        source = o.folder_source(f"deploy/{name}")
        if number % 3 == 0:
            source = {"repoURL": url, "chart": "shop", "targetRevision": "1.0.0"}
        elif number % 3 == 1:
            overlay = {"resources": ["../../base"], "namePrefix": f"{name}-"}
            write(f"deploy/{name}/kustomization.yaml", overlay)
        else:
            write(f"deploy/{name}/all.yaml", services(25, f"{name}-"))
        write(f"apps/{name}.yaml", o.application(name, source=source))
    write("root.yaml", o.application("root", source=o.folder_source("apps")))
    commit()


def beside_source_code(count):
    """One Application, that many files of code and data, and a branch that bumps an image."""
    init()
    shell("git", "config", "gc.auto", "0")
    write("apps/shop.yaml", o.application("shop", source=o.folder_source("shop")))
    write("shop/all.yaml", services(5))
    for number in range(count):
        suffix = "json" if number % 10 == 0 else "ts"
        write(f"src/module{number // 20}/file{number}.{suffix}", f'["{number}", "{"text " * 600}"]')
    commit()
    shell("git", "switch", "--quiet", "--create", "bump")
    write("shop/all.yaml", services(5, image="app:2"))
    commit()


def overlays(count):
    """That many bases, each with five overlays that are Applications. One image is bumped."""
    init()
    shell("git", "config", "gc.auto", "0")
    write("common/kustomization.yaml", {"resources": [f"{n}.yaml" for n in range(20)]})
    for number in range(20):
        write(f"common/{number}.yaml", o.config_map(f"common{number}", a="b"))
    for name in (f"shop{number}" for number in range(count)):
        write(f"{name}/base/all.yaml", services(5))
        write(f"{name}/base/kustomization.yaml", {"resources": ["all.yaml", "../../common"]})
        for place in (f"{name}-{region}" for region in "abcde"):
            write(f"{name}/{place}/kustomization.yaml", {"resources": ["../base"]})
            destination = {"server": "https://kubernetes.default.svc", "namespace": place}
            source = o.folder_source(f"{name}/{place}")
            write(
                f"apps/{place}.yaml", o.application(place, source=source, destination=destination)
            )
    commit()
    shell("git", "switch", "--quiet", "--create", "bump")
    bumped = {"resources": ["../base"], "images": [{"name": "app", "newTag": "1.1"}]}
    write("shop0/shop0-a/kustomization.yaml", bumped)
    commit()


def all_changed(count):
    """Applications in a namespace each, and a branch that takes a ConfigMap from every one."""
    names = [f"shop{number}" for number in range(count)]
    init()
    for name in names:
        destination = {"server": "https://kubernetes.default.svc", "namespace": name}
        own = o.application(name, source=o.folder_source(name), destination=destination)
        write(f"apps/{name}.yaml", own)
        write(f"{name}/all.yaml", [*services(5), o.config_map("spare")])
    commit()
    shell("git", "switch", "--quiet", "--create", "bump")
    for name in names:
        write(f"{name}/all.yaml", services(5, image="app:2"))
    commit()
