"""Works out the edits that set an Application's versions, and nothing else."""

from collections.abc import Sequence
from dataclasses import replace

from planner.common.errors import PlannerError
from planner.edit import chart_version
from planner.edit.changeset import Changeset
from planner.edit.made_application import application_file
from planner.load.overlay import Overlay
from planner.load.target import UpgradeTarget
from planner.load.versioned import Versioned, versioned_in


class VersionSetter:
    def __init__(self, target: UpgradeTarget, wanted: Sequence[tuple[Versioned, str]]) -> None:
        self._target, self._wanted = target, wanted

    def edit(self, changes: Changeset) -> None:
        file = application_file(self._target, changes)
        for own, version in self._wanted:
            assert file is not None and own.source.index is not None
            if not own.source.has_revisions:
                chart_version.set_pins(own.source.locate(version)[0], changes)
            elif left := chart_version.set_revision(file, own.source.index, version, changes):
                raise PlannerError(f"nothing was written. {left} Then run this again")

    def verify(self, overlay: Overlay) -> None:
        context = self._target.new.context
        if application := overlay.application(self._target):
            side = overlay.repositories(context.repositories)
            context = replace(context, application=application, repositories=side)
        found = {(own.name, own.current) for own in versioned_in(context)}
        for own, version in self._wanted:
            if (own.name, version.partition("-")[0] if own.is_image else version) not in found:
                raise PlannerError(f"nothing was written, since {own.name} would not be {version}")
