"""`kustomize build`, with an Application's options, in a copy where files must be edited."""

import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from planner.argocd.destination import Destination
from planner.common.errors import PlannerError
from planner.common.text import decode
from planner.render.helm import values_schema
from planner.render.helm.errors import without_values
from planner.render.kept import Output
from planner.render.kustomize import generators
from planner.render.kustomize.build_options import build_flags
from planner.render.kustomize.kustomization import BASES, Inputs, chart_home, file_in, read
from planner.render.kustomize.pins import repinned
from planner.render.source import ResolvedSource
from planner.sources import git
from planner.sources.chart_repositories import chart_source
from planner.sources.repositories import Repositories
from planner.system import files, process
from planner.system.workspace import Workspace
from planner.yamlio.fields import Body, Json, leaves, mapping, mappings, sequence, string, strings

#: Kustomize passes Helm no flag of ours, and does not quote a values file with a comma in its path.
_HELM_WRAPPER = """#!/bin/sh
[ "$1" = template ] || exec helm "$@"
previous=
for word; do
  shift
  case $previous in -f | --values) set -- "$@" "\\"$word\\"" ;; *) set -- "$@" "$word" ;; esac
  previous=$word
done
exec helm "$@"
"""
#: Kustomize first tries to read each base as a file, and tells of that failure too.
_FALSE_LEAD = re.compile(
    r"accumulating resources: accumulation err='accumulating resources from '[^']*': "
    r"(?:'[^']*' must resolve to a file': |evalsymlink [^']*'[^']*'[^']*': (?=failed to run))"
)
_OUTSIDE_ITS_FOLDER = (
    "it reads a file outside its folder. If Argo CD allows that, give its `kustomize.buildOptions` "
    "as --kustomize-build-options. "
)


def build(at: ResolvedSource, to: Destination, repositories: Repositories) -> Output:
    """Edits and downloads are done in a copy."""
    folder, tree, options = at.path, at.tree, mapping(at.source, "kustomize")
    used, trusted, workspace = at.kustomize_inputs(), repositories.trusted, repositories.workspace
    tree.take(*used.paths)
    if used.hides_helm:  # What an inline plugin reads is not known.
        tree.take(tree.root)
    for path in used.paths if tree.absent else ():
        tree.require(path)
    if not trusted:
        _vet(used)
    flags, notes = build_flags(
        to.argocd.build_options, bool(used.inflating), trusted, used.hides_helm
    )
    left_out = generators.left_out(used, tree.root, to.argocd.build_options, flags)
    root = tree.root
    if options or used.inflating or used.own_bases or at.pins or left_out:
        root = stage(used, tree.root, workspace)
        _leave_out(left_out, tree.root, root)
        notes += (generator.note for generator in left_out)
        for copy in (root / f.relative_to(tree.root) for f in used.folders if at.pins):
            _write(copy, repinned(at.pins, read(copy)))
        for inflating in used.inflating:
            _fetch_charts(root / inflating.relative_to(tree.root), trusted, workspace)
        if (
            used.inflating
            and not trusted
            and (own := values_schema.in_place(root, workspace)).missing
        ):
            notes.append(own.note(list(_given_values(used))))
        folder = root / folder.relative_to(tree.root)
        _edit(folder, options, at.source, to)
    command = ["kustomize", "build", ".", *flags]
    if used.inflating or (used.hides_helm and trusted):
        command += _helm_flags(options, to)
        if "," in f"{folder}{tempfile.gettempdir()}":
            command.append(f"--helm-command={_helm_wrapper(workspace)}")
    env = {**to.variables(at.source), **git.ENVIRONMENT, "TMPDIR": str(workspace.folder())}
    if not trusted:
        env["GIT_ALLOW_PROTOCOL"] = "http:https:ssh"
    done = process.run(command, cwd=folder, env=env, server=git.public(", ".join(used.remotes)))
    if done.returncode < 0:
        raise PlannerError(f"kustomize was ended by signal {-done.returncode}")
    if done.returncode:
        said = process.complaint(done).replace(str(folder), ".").replace(f"{root}/", "")
        return Output("", complaint=[_failure(_FALSE_LEAD.sub("", said), used)])
    return Output(decode(done.stdout), tuple(notes))


def _failure(complaint: str, used: Inputs) -> str:
    # Kustomize may go on to quote a whole object.
    said = without_values(re.split(r"\{|map\[|apiVersion:", complaint)[0], _given_values(used))
    if "is not in or below" in said:
        said = _OUTSIDE_ITS_FOLDER + said
    return f"kustomize cannot build it: {git.public(said)[:1000]}"


def _given_values(used: Inputs) -> Iterator[Json]:
    """What the kustomizations put into Secrets and hand to Helm, which an error may quote."""
    for folder in (path.parent for path in used.paths if path.name in files.KUSTOMIZATIONS):
        body = read(folder)
        for generator in mappings(body, "secretGenerator"):
            for literal in strings(generator, "literals"):
                yield {"password": literal.partition("=")[2] or literal}
        for chart in mappings(body, "helmCharts"):
            yield mapping(chart, "valuesInline")
            for name in (string(chart, "valuesFile"), *strings(chart, "additionalValuesFiles")):
                with suppress(PlannerError):
                    yield files.read_yaml(folder / name)


def _helm_wrapper(workspace: Workspace) -> Path:
    path = workspace.folder() / "helm"
    path.write_text(_HELM_WRAPPER)
    path.chmod(0o700)
    return path


def stage(used: Inputs, root: Path, workspace: Workspace) -> Path:
    """A copy of just the files that are read, in their places below a new root."""
    copy = workspace.folder()
    for path in sorted(used.paths):
        target = copy / path.relative_to(root)
        target.parent.mkdir(parents=True, exist_ok=True)
        if path.is_dir():
            files.copy_folder(path, target)
        elif path.is_file():
            shutil.copyfile(path, target)
    for folder, paths in used.own_bases.items():
        body = read(folder)
        local = {key: [paths.get(entry, entry) for entry in strings(body, key)] for key in BASES}
        _write(copy / folder.relative_to(root), body | {k: v for k, v in local.items() if v})
    return copy


def _leave_out(plugins: list[generators.Generator], root: Path, copy: Path) -> None:
    for plugin in plugins:
        body = read(folder := copy / plugin.folder.relative_to(root))
        kept = [entry for entry in body["generators"] if entry != plugin.entry]
        _write(folder, body | {"generators": kept})


def _helm_flags(options: Body, to: Destination) -> list[str]:
    version = string(options, "kubeVersion") or to.kube_version
    apis = strings(options, "apiVersions") or to.api_versions
    api_flags = (f"--helm-api-versions={api}" for api in apis)
    return ["--enable-helm", f"--helm-kube-version={version}", *api_flags]


def _vet(used: Inputs) -> None:
    for remote in used.remotes:
        if re.search(r"file://|[?&]\w+=-", unquote(remote), re.IGNORECASE):
            raise PlannerError(
                f"the remote base {git.public(remote)!r} is not allowed in a pull request"
            )
    if used.inflating and (used.remotes or used.hides_helm):
        raise PlannerError(
            "`helmCharts` beside remote files or inline plugins cannot be vetted in a pull request"
        )


def _fetch_charts(folder: Path, trusted: bool, workspace: Workspace) -> None:
    """Put each chart where Kustomize looks before it pulls, so that Helm's logins and the cache
    count.
    """
    body = read(folder)
    home = folder / chart_home(body)
    entries = []
    for entry in mappings(body, "helmCharts"):
        for at, value in leaves({key: v for key, v in entry.items() if key != "valuesInline"}):
            git.not_an_option(str(value), f"helmCharts.{at[0]}")
        name = string(entry, "name")
        version = str(entry.get("version") or "")
        place = home / f"{name}-{version}" / name if version and entry.get("repo") else home / name
        if not place.resolve().is_relative_to(home.resolve()):
            raise PlannerError(f"the chart {name!r} leads outside the chart home")
        if entry.get("repo") and not place.exists():
            chart = chart_source(string(entry, "repo"), name, workspace).fetch(version)
            shutil.copytree(chart.path, place)
        entries.append({**entry, "version": version} if version else entry)
    settings = mapping(body, "helmGlobals")
    if not trusted:  # Helm would load plugins from it.
        settings = {key: value for key, value in settings.items() if key != "configHome"}
    _write(folder, {**body, "helmCharts": entries, "helmGlobals": settings})


def _write(folder: Path, body: Body) -> None:
    files.write_yaml(file_in(folder) or folder / files.KUSTOMIZATIONS[0], body)


def _edit(folder: Path, options: Body, source: Body, to: Destination) -> None:
    """In Argo CD's order, and with `kustomize edit` where Argo CD uses it."""

    def pairs(key: str, expand: bool) -> list[str]:
        items = mapping(options, key).items()
        return [f"{name}:{to.expand(str(v), source) if expand else v}" for name, v in items]

    def flags(**by_option: str) -> list[str]:
        return [flag for option, flag in by_option.items() if options.get(option)]

    label_flags = flags(
        forceCommonLabels="--force",
        labelWithoutSelector="--without-selector",
        labelIncludeTemplates="--include-templates",
    )
    annotation_flags = flags(forceCommonAnnotations="--force")
    expands_annotations = bool(options.get("commonAnnotationsEnvsubst"))
    replicas = [f"{r.get('name')}={r.get('count')}" for r in mappings(options, "replicas")]
    edits = [
        (["set", "nameprefix"], [string(options, "namePrefix")]),
        (["set", "namesuffix"], [string(options, "nameSuffix")]),
        (["set", "image"], [to.expand(image, source) for image in strings(options, "images")]),
        (["set", "replicas"], replicas),
        (["add", "label", *label_flags], pairs("commonLabels", True)),
        (["add", "annotation", *annotation_flags], pairs("commonAnnotations", expands_annotations)),
        (["set", "namespace"], [string(options, "namespace")]),
    ]
    for verb, values in edits:
        if any(values):
            done = process.run(["kustomize", "edit", *verb, "--", *values], cwd=folder)
            if done.returncode:
                said = process.complaint(done)
                raise PlannerError(f"kustomize edit {' '.join(verb)} failed: {said}")
    optional = options.get("ignoreMissingComponents")
    present = strings(read(folder), "components") if options.get("components") else []
    components = [
        name
        for name in dict.fromkeys(strings(options, "components"))
        if name not in present and (not optional or (folder / name).exists())
    ]
    added = {"patches": sequence(options, "patches"), "components": components}
    if any(added.values()):
        body = read(folder)
        longer = {key: sequence(body, key) + more for key, more in added.items() if more}
        _write(folder, body | longer)
