"""The rules. Each is a pure function of the evidence, with its explanation beside it."""

from planner.rules import (
    conflicts,
    dangling,
    data,
    definitions,
    divergence,
    drift,
    hooks,
    names,
    order,
    refusals,
    releases,
)
from planner.rules.rule import Rule

#: In the order that a report lists findings of one severity.
RULES: tuple[Rule, ...] = (
    data.data_loss,
    hooks.hook_deletes_resource,
    dangling.dangling_reference,
    releases.required_stop,
    refusals.immutable_field,
    refusals.invalid_resource,
    refusals.api_removed,
    refusals.too_large_to_apply,
    definitions.crd_version_removed,
    divergence.needs_two_syncs,
    conflicts.webhook_deadlock,
    conflicts.name_conflict,
    order.dependency_cycle,
    order.hook_ordering,
    order.sync_order,
    order.prune_order,
    names.serviceaccount_renamed,
    names.breaking_rename,
    releases.values_ignored,
    drift.render_nondeterministic,
    drift.controller_owned_field,
    drift.ignore_not_respected,
    drift.ignore_matches_nothing,
    divergence.apply_diverges,
    definitions.crd_dropped,
    definitions.crd_schema_breaking,
    divergence.duplicate_resource,
    releases.manual_step,
)
