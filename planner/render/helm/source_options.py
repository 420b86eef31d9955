"""An Application's `helm` block, as the arguments and the order of values that Argo CD uses."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from planner.argocd.destination import Destination
from planner.common.errors import PlannerError
from planner.common.records import record
from planner.render.helm.template import HelmRun, cluster_flags
from planner.render.helm.values import Parameter, ValuesFile
from planner.render.source import ResolvedSource
from planner.sources.git import public
from planner.sources.source import Tree
from planner.system import files
from planner.system.workspace import Workspace
from planner.yamlio import reader
from planner.yamlio.fields import Body, mapping, mappings, string, strings
from planner.yamlio.places import Place
from planner.yamlio.writer import as_text, as_yaml


@record
class SourceOptions:
    at: ResolvedSource
    to: Destination
    workspace: Workspace

    @property
    def _options(self) -> Body:
        return mapping(self.at.source, "helm")

    def run(self, chart: Path) -> HelmRun:
        """`chart` may be a copy of the folder, with its dependencies."""
        options, to = self._options, self.to
        switches = {
            "--include-crds": not options.get("skipCrds"),
            "--skip-tests": options.get("skipTests"),
            "--skip-schema-validation": options.get("skipSchemaValidation"),
        }
        kube = re.search(r"[0-9]+(\.[0-9]+){1,2}", as_text(options.get("kubeVersion")))
        apis = strings(options, "apiVersions") or to.api_versions
        flags = cluster_flags(kube[0] if kube else to.kube_version, apis)
        flags += tuple(flag for flag, wanted in switches.items() if wanted)
        is_in_registry = string(self.at.source, "repoURL").startswith("oci://")
        return HelmRun(
            chart,
            string(options, "releaseName") or to.application,
            string(options, "namespace") or to.namespace,
            flags,
            (*self._values_files(), *self._inline_values()),
            tuple({parameter[:2]: parameter for parameter in self._parameters()}.values()),
            is_published=bool(self.at.source.get("chart")) or is_in_registry,
        )

    def _below(self, *steps: str | int) -> Place | None:
        return self.at.place and self.at.place.below("helm", *steps)

    def _resolve(self, written: str) -> tuple[Tree, Path, str]:
        """The repository of a path, the folder that it is relative to, and the rest of it."""
        name, _, rest = written.partition("/")
        if name.startswith("$") and (tree := self.at.refs.get(name[1:])):
            return tree, tree.root, self.to.expand(rest, self.at.source)
        return self.at.tree, self.at.path, self.to.expand(written, self.at.source)

    def _values_files(self) -> Iterator[ValuesFile]:
        """From 3.4 there are globs, and a file counts once: where it is first named by itself."""
        written = strings(self._options, "valueFiles")
        has_globs = self.to.argocd.version >= (3, 4)
        found = [self._found(one, has_globs) for one in written]
        named = {place for _, places, is_glob in found if not is_glob for place in places}
        seen: set[Path | str] = set()
        for tree, places, is_glob in found:
            for place in places:
                if not (has_globs and place in seen) and not (is_glob and place in named):
                    seen.add(place)
                    yield self._layer(tree, place)

    def _found(self, written: str, has_globs: bool) -> tuple[Tree, Sequence[Path | str], bool]:
        """The files or the URL that one entry stands for, and whether it is a glob."""
        tree, base, relative = self._resolve(written)
        if scheme := re.match(r"([a-zA-Z][-+.a-zA-Z0-9]*):", relative):
            if scheme[1].startswith("secrets"):
                raise PlannerError(
                    f"the values file {public(written)} needs helm-secrets, which the planner "
                    "does not run. Plan the chart with --source and --values"
                )
            if scheme[1].lower() not in ("http", "https"):
                raise PlannerError(f"the values file {public(written)} is not reached over HTTP")
            return tree, [relative], False
        is_glob = has_globs and bool(re.search(r"[*?[]", relative))
        found = _matching(tree, base, relative, is_glob)
        if not found and not self._options.get("ignoreMissingValueFiles"):
            ref = re.match(r"\$(?!ARGOCD|\{)([^/]*)", written)
            if ref and ref[1] not in self.at.refs:
                raise PlannerError(f"the values file {written} needs a source with `ref: {ref[1]}`")
            hint = ". Argo CD has globs from 3.4" if "*" in written and not has_globs else ""
            raise PlannerError(f"the values file {written} does not exist{hint}")
        return tree, found, is_glob

    def _layer(self, tree: Tree, place: Path | str) -> ValuesFile:
        if isinstance(place, str):
            from planner.sources.downloads import download

            text = reader.checked_text(download(place, self.workspace), public(place))
            return ValuesFile.of_file(public(place), text)
        name = tree.name_of(place)
        text = files.read_text(place, name)
        return ValuesFile.of_file(name, text, place if tree.editable else None)

    def _inline_values(self) -> Iterator[ValuesFile]:
        """`valuesObject` replaces `values` whole."""
        if (given := self._options.get("valuesObject")) is not None:
            place = self._below("valuesObject")
            yield ValuesFile("helm.valuesObject", as_yaml(given), None, place, "valuesObject")
        elif text := string(self._options, "values"):
            place = self._below("values")
            yield ValuesFile("helm.values", text, None, place and place.as_document(text), "values")

    def _parameters(self) -> Iterator[Parameter]:
        for index, entry in enumerate(mappings(self._options, "parameters")):
            flag = "--set-string" if entry.get("forceString") else "--set"
            value = self.to.expand(as_text(entry.get("value")), self.at.source)
            if not re.fullmatch(r"(?s)\{.*\}", value):
                value = re.sub(r"(?<!\\),", r"\\,", value)
            yield Parameter(flag, string(entry, "name"), value, self._below("parameters", index))
        for index, entry in enumerate(mappings(self._options, "fileParameters")):
            name = string(entry, "name")
            tree, base, relative = self._resolve(string(entry, "path"))
            path = files.inside(tree.root, base, relative, "the file parameter")
            tree.take(path)
            # A comma or `=` would start another assignment, whose file Helm would read unchecked.
            if re.search(r"[,={\\]", name + relative):
                raise PlannerError(
                    f"the file parameter {relative!r} has a comma, a backslash, `{{` or `=`"
                )
            yield Parameter("--set-file", name, str(path), self._below("fileParameters", index))


def _matching(tree: Tree, base: Path, relative: str, is_glob: bool) -> list[Path]:
    path = files.inside(tree.root, base, relative, "the values file")
    tree.require(path)
    tree.take(path)
    if path in tree.refused:
        raise PlannerError(f"the values file {relative!r} leads outside the repository")
    if not is_glob:
        return [path] if path.is_file() else []
    root = tree.root.resolve()
    return [
        files.inside(root, root, str(found.relative_to(root)), "the values file")
        for found in files.matching(root, str(path.relative_to(root)))
        if found.is_file()
    ]
