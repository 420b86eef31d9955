"""What keeps a workload's new pods from starting."""

from typing import NamedTuple

from planner.common.text import code


class Obstacle(NamedTuple):
    subject: str
    #: Sentences, which end with what would settle it if it is not certain.
    evidence: str
    fix: str
    certain: bool = False
    #: False if the old version has it too.
    is_new: bool = True
    #: The API server refuses the pods, where otherwise they would stay Pending.
    is_refusal: bool = False
    #: Few clusters are so small that it matters.
    is_unlikely: bool = False


def container_or_pod(container: str) -> str:
    """The subject of a sentence. No name stands for the pod."""
    return f"Container {code(container)}" if container else "Its pod"
