format_version: 1
project: cluster-api-operator
match:
  charts: [cluster-api-operator]
facts:
  - from: "<0.11.0"
    to: ">=0.11.0"
    source: https://github.com/kubernetes-sigs/cluster-api-operator/commit/a83d11922234c0181ae0f8cad572ff49e81c4426
    why: >-
      If you set `cert-manager.enabled`, this upgrade takes away the cert-manager that issues the operator's
      certificates. From 0.11 the chart no longer bundles it, but still needs it.
    step:
      when: before
      severity: note
      title: Move cert-manager to an Application of its own if this chart installed it.

  - from: "<0.18.0"
    to: ">=0.18.0"
    source: https://github.com/kubernetes-sigs/cluster-api-operator/pull/751
    why: >-
      Argo CD goes on deleting the providers and their Namespaces on each sync unless you opt out of the
      hooks. 0.18 adds a value for that, and sync waves then keep the order.
    step:
      when: before
      severity: note
      title: Set the Helm value enableHelmHook to false if this chart installs your providers.
