"""A program: evaluates the Jsonnet files that a request on standard input names."""

import json
import sys
from functools import partial
from pathlib import Path


def _read(root: Path, search: list[str], base: str, name: str) -> tuple[str, bytes]:
    for folder in (base, *search):
        path = Path(folder, name).resolve()
        is_inside = path.is_relative_to(root) and ".git" not in path.parts[len(root.parts) :]
        if is_inside and path.is_file():
            return str(path), path.read_bytes()
    raise RuntimeError(f"the import {name!r} is not a file of the repository")


def main() -> None:
    import _gojsonnet

    request, results = json.load(sys.stdin), []
    read = partial(_read, Path(request["root"]).resolve(), request["search"])
    for file in request["files"]:
        try:
            text = _gojsonnet.evaluate_file(file, import_callback=read, **request["variables"])
            results.append({"json": text})
        except RuntimeError as error:
            results.append({"error": str(error)})
    json.dump(results, sys.stdout)


if __name__ == "__main__":
    main()
