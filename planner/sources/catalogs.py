"""A file-based catalog of operators, and one of its packages as a source."""

import base64
import re
from collections.abc import Iterator
from functools import cached_property, partial
from pathlib import Path

from planner.common import progress, versions
from planner.common.errors import PlannerError
from planner.common.groups import grouped
from planner.common.text import listing
from planner.model.operators import Entry
from planner.sources import catalog_files
from planner.sources.catalog_files import Blob
from planner.sources.source import Fetched, Tree
from planner.system import files
from planner.system.workspace import Workspace
from planner.yamlio.fields import Body, get, mapping, mappings, string, strings
from planner.yamlio.writer import as_text

#: A bundle's manifests, or its icon. Without them a document parses in a fraction of the time.
_ENCODED = re.compile(rb"""(data["']?: *["']?)[A-Za-z0-9+/=]{200,}""")
_CRD = re.compile(rb"""kind["']?: *["']?CustomResourceDefinition""")


def catalog_at(path: Path, workspace: Workspace) -> "Catalog":
    return workspace.once(("catalog", path.resolve()), partial(Catalog, path, workspace))


def version_in(name: str) -> str:
    """What the name of a ClusterServiceVersion usually ends in."""
    found = re.search(r"(?:^|[.-])v?([0-9]+\.[0-9]+\.[0-9]+.*)", name)
    return found[1] if found else name


class Catalog:
    def __init__(self, path: Path, workspace: Workspace) -> None:
        self.label = files.shown(path)
        progress.say(f"Reading {self.label}")
        found = grouped(catalog_files.blobs(path), lambda blob: blob.package or blob.name)
        self.packages = {
            name: Package(name, own, self.label, workspace) for name, own in found.items()
        }

    def package(self, name: str) -> "Package":
        if name not in self.packages:
            known = listing(sorted(self.packages), 12) or "none"
            raise PlannerError(f"{self.label} has no package {name}. It has: {known}")
        return self.packages[name]

    def provider_of(self, api: tuple[str, str, str]) -> str:
        return next((name for name, own in self.packages.items() if own.provides(api)), "")


class Package:
    def __init__(self, name: str, blobs: list[Blob], label: str, workspace: Workspace) -> None:
        self.name, self._where, self._workspace = name, f"{label}: package {name}", workspace
        self._blobs = grouped(blobs, lambda blob: blob.schema)
        self._bundles = {blob.name: blob for blob in self._blobs.get("olm.bundle", ())}
        self._outlines: dict[str, Body] = {}

    def _parsed(self, schema: str) -> Iterator[Body]:
        return (blob.parsed() for blob in self._blobs.get(schema, ()))

    def has(self, bundle: str) -> bool:
        return bundle in self._bundles

    def properties(self, bundle: str, wanted: str) -> list[Body]:
        """Without the manifests."""
        if bundle not in self._outlines:
            blob = self._bundles[bundle]
            self._outlines[bundle] = blob._replace(data=_ENCODED.sub(rb"\1", blob.data)).parsed()
        listed = mappings(self._outlines[bundle], "properties")
        return [mapping(one, "value") for one in listed if one.get("type") == wanted]

    def provides(self, api: tuple[str, str, str]) -> bool:
        wanted = dict(zip(("group", "version", "kind"), api, strict=True))
        return any(
            api[2].encode() in blob.data and wanted in self.properties(name, "olm.gvk")
            for name, blob in self._bundles.items()
        )

    def version_of(self, bundle: str) -> str:
        own = self.properties(bundle, "olm.package") if self.has(bundle) else []
        return as_text(get(own, 0, "version")) or version_in(bundle)

    @cached_property
    def default_channel(self) -> str:
        named = (as_text(own.get("defaultChannel")) for own in self._parsed("olm.package"))
        return next(filter(None, named), next(iter(self.channels), ""))

    @cached_property
    def channels(self) -> dict[str, list[Entry]]:
        deprecated = {
            string(entry, "reference", "name")
            for own in self._parsed("olm.deprecations")
            for entry in mappings(own, "entries")
        }
        return {
            as_text(channel.get("name")): [
                Entry(
                    name,
                    self.version_of(name),
                    string(entry, "replaces"),
                    tuple(strings(entry, "skips")),
                    string(entry, "skipRange"),
                    name in deprecated,
                    self._is_withdrawn(name),
                )
                for entry in mappings(channel, "entries")
                if self.has(name := string(entry, "name"))
            ]
            for channel in self._parsed("olm.channel")
        }

    def channel(self, name: str) -> list[Entry]:
        if name not in self.channels:
            known = listing(self.channels, 12) or "none"
            raise PlannerError(f"{self._where} has no channel {name}. It has: {known}")
        return self.channels[name]

    def versions(self) -> list[str]:
        return [self.version_of(name) for name in self._bundles]

    def find(self, written: str) -> Entry:
        """By its name, its version, or a range."""
        if self.has(written):
            return Entry(
                written, self.version_of(written), is_withdrawn=self._is_withdrawn(written)
            )
        named = {self.version_of(name): name for name in self._bundles}
        wanted = version_in(written) if written.startswith(self.name) else written
        version = versions.choose(wanted, list(named), self._where)
        return self.find(named[version])

    def _is_withdrawn(self, name: str) -> bool:
        return self.has(name) and bool(self.properties(name, "olm.deprecated"))

    def fetch(self, version: str, work_tree: bool = False) -> Fetched:
        entry = self.find(version)
        key = ("bundle", self._where, entry.name)
        folder = self._workspace.once(key, partial(self._manifests, entry.name))
        return Fetched(Tree(folder), folder, entry.name, entry.version, stands_in=True)

    def _manifests(self, bundle: str) -> Path:
        body = self._bundles[bundle].parsed()
        listed = (p for p in mappings(body, "properties") if p.get("type") == "olm.bundle.object")
        folder = self._workspace.folder()
        try:
            objects = [base64.b64decode(string(one, "value", "data")) for one in listed]
        except ValueError:
            raise PlannerError(f"{self._where}: an object of {bundle} is not in base64") from None
        # Catalogs for old consoles keep the ClusterServiceVersion alone, beside the image.
        has_crds = any(map(_CRD.search, objects))
        lacks_crds = self.properties(bundle, "olm.gvk") and len(objects) == 1 and not has_crds
        if objects and not (lacks_crds and body.get("image")):
            for number, data in enumerate(objects):
                (folder / f"{number:04}.yaml").write_bytes(data)
            return folder
        if not (image := string(body, "image")):
            raise PlannerError(f"{self._where}: {bundle} has neither objects nor an image")
        from planner.sources.bundle_images import manifests_of

        return manifests_of(image, self._workspace)
