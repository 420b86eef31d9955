"""The published JSON Schemas: of a plan, of planner.yaml and of a guide."""

import json
from pathlib import Path
from typing import Any


def schema(name: str) -> dict[str, Any]:
    loaded: dict[str, Any] = json.loads(Path(__file__).with_name(f"{name}.json").read_bytes())
    return loaded
