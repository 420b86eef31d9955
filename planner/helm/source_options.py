"""An Application's `helm` block, as the arguments and the order of values that Argo CD uses."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from planner import globs
from planner.argocd.destination import Destination
from planner.errors import PlannerError
from planner.helm.running import HelmRun
from planner.helm.values import Parameter, ValuesFile
from planner.sources import files
from planner.sources.git import public
from planner.sources.source import Tree
from planner.sources.workspace import Workspace
from planner.yamlio import reader
from planner.yamlio.fields import Body, mapping, mappings, string, strings
from planner.yamlio.places import Place
from planner.yamlio.writing import as_text, as_yaml


@dataclass(frozen=True)
class SourceOptions:
    source: Body
    #: Where the source is written.
    place: Place | None
    #: The chart's folder, and the repository that it is in.
    folder: Path
    tree: Tree
    #: The other sources that have a `ref`.
    refs: Mapping[str, Tree]
    to: Destination
    workspace: Workspace

    @property
    def _options(self) -> Body:
        return mapping(self.source, "helm")

    def run(self, chart: Path) -> HelmRun:
        """`chart` may be a copy of the folder, with its dependencies."""
        options, to = self._options, self.to
        switches = {
            "--include-crds": not options.get("skipCrds"),
            "--skip-tests": options.get("skipTests"),
            "--skip-schema-validation": options.get("skipSchemaValidation"),
        }
        kube = re.search(r"[0-9]+(\.[0-9]+){1,2}", as_text(options.get("kubeVersion")))
        flags = (
            f"--kube-version={kube[0] if kube else to.kube_version}",
            *(
                f"--api-versions={api}"
                for api in strings(options, "apiVersions") or to.api_versions
            ),
            *(flag for flag, wanted in switches.items() if wanted),
        )
        return HelmRun(
            chart,
            string(options, "releaseName") or to.application,
            string(options, "namespace") or to.namespace,
            flags,
            (*self._values_files(), *self._inline_values()),
            tuple({parameter[:2]: parameter for parameter in self._parameters()}.values()),
        )

    def _below(self, *steps: str | int) -> Place | None:
        return self.place and self.place.below("helm", *steps)

    def _resolve(self, written: str) -> tuple[Tree, Path, str]:
        """The repository of a path, the folder that it is relative to, and the rest of it."""
        name, _, rest = written.partition("/")
        if name.startswith("$") and (tree := self.refs.get(name[1:])):
            return tree, tree.root, self.to.expand(rest, self.source)
        if name.startswith("$") and not name.startswith(("$ARGOCD", "${")):
            raise PlannerError(f"the values file {written} needs a source with `ref: {name[1:]}`")
        return self.tree, self.folder, self.to.expand(written, self.source)

    def _values_files(self) -> Iterable[ValuesFile]:
        """A file that is named twice counts where it is first named."""
        layers: dict[object, ValuesFile] = {}
        for written in strings(self._options, "valueFiles"):
            if written.startswith(("http://", "https://")):
                from planner.sources.downloads import download

                text = reader.checked_text(download(written, self.workspace), public(written))
                layers[written] = ValuesFile.of_file(public(written), text)
                continue
            tree, base, relative = self._resolve(written)
            found = _matching(tree, base, relative)
            if not found and not self._options.get("ignoreMissingValueFiles"):
                raise PlannerError(f"the values file {written} does not exist")
            for path in found:
                name = tree.name_of(path)
                own = path if tree.editable else None
                layers.setdefault(path, ValuesFile.of_file(name, files.read_text(path, name), own))
        return layers.values()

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
            value = self.to.expand(as_text(entry.get("value")), self.source)
            if not re.fullmatch(r"\{.*\}", value):
                value = re.sub(r"(?<!\\),", r"\\,", value)
            yield Parameter(flag, string(entry, "name"), value, self._below("parameters", index))
        for index, entry in enumerate(mappings(self._options, "fileParameters")):
            name, (tree, base, relative) = (
                string(entry, "name"),
                self._resolve(string(entry, "path")),
            )
            path = files.inside(tree.root, base, relative, "the file parameter")
            # A comma or `=` would start another assignment, whose file Helm would read unchecked.
            if re.search(r"[,={\\]", name + relative):
                raise PlannerError(
                    f"the file parameter {relative!r} has a comma, a backslash, `{{` or `=`"
                )
            yield Parameter("--set-file", name, str(path), self._below("fileParameters", index))


def _matching(tree: Tree, base: Path, relative: str) -> list[Path]:
    path = files.inside(tree.root, base, relative, "the values file")
    if path in tree.refused:
        raise PlannerError(f"the values file {relative!r} leads outside the repository")
    if not re.search(r"[*?[]", relative):
        return [path] if path.is_file() else []
    root = tree.root.resolve()
    return [
        files.inside(root, root, str(found.relative_to(root)), "the values file")
        for found in globs.files_below(root, str(path.relative_to(root)))
        if found.is_file()
    ]
