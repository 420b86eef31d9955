format_version: 1
project: argocd-operator
match:
  packages: [argocd-operator]
facts:
  - from: "<0.1.0"
    to: ">=0.1.0"
    source: https://github.com/argoproj-labs/argocd-operator/issues/784
    why: >-
      Redis HA workloads made by operator 0.0.14 or older can no longer start pods, because 0.1.0 drops
      their account `argocd-redis-ha`. The operator makes a prefixed account, but does not repoint them.
    rename:
      kind: ServiceAccount
      old: argocd-redis-ha
      new: "{instance}-argocd-redis-ha"
      instance: {group: argoproj.io, kind: ArgoCD}
      holders:
        - {kind: Deployment, name: "{instance}-redis-ha-haproxy"}
        - {kind: StatefulSet, name: "{instance}-redis-ha-server"}

  - from: "<0.1.0"
    to: ">=0.1.0"
    source: https://github.com/argoproj-labs/argocd-operator/blob/v0.4.0/controllers/argocd/deployment.go
    why: >-
      An Argo CD server made by operator 0.0.14 or older can no longer start pods, because 0.1.0 drops
      its account `argocd-server`. The operator makes a prefixed account, but does not repoint it.
    rename:
      kind: ServiceAccount
      old: argocd-server
      new: "{instance}-argocd-server"
      instance: {group: argoproj.io, kind: ArgoCD}
      holders:
        - {kind: Deployment, name: "{instance}-server"}

  - from: "<0.1.0"
    to: ">=0.1.0"
    source: https://github.com/argoproj-labs/argocd-operator/blob/v0.4.0/controllers/argocd/dex.go
    why: >-
      A Dex server made by operator 0.0.14 or older can no longer start pods, because 0.1.0 drops its
      account `argocd-dex-server`. The operator makes a prefixed account, but does not repoint it.
    rename:
      kind: ServiceAccount
      old: argocd-dex-server
      new: "{instance}-argocd-dex-server"
      instance: {group: argoproj.io, kind: ArgoCD}
      holders:
        - {kind: Deployment, name: "{instance}-dex-server"}

  - from: "<0.1.0"
    to: ">=0.1.0"
    source: https://github.com/argoproj-labs/argocd-operator/blob/v0.4.0/controllers/argocd/statefulset.go
    why: >-
      Your own bindings to `argocd-application-controller` do not reach the controller, which runs under
      a prefixed account. It needs no repointing: the operator replaces its old Deployment with a StatefulSet.
    rename:
      kind: ServiceAccount
      old: argocd-application-controller
      new: "{instance}-argocd-application-controller"
      instance: {group: argoproj.io, kind: ArgoCD}
      holders: []

  - from: "<0.15.0"
    to: ">=0.15.0"
    source: https://github.com/argoproj-labs/argocd-operator/blob/master/docs/upgrading.md
    why: >-
      Custom roles can lose access to pod logs, and policies that name a Dex `sub` claim stop matching.
      Operator 0.15 moves its instances to Argo CD 3.0, which changes both.
    step:
      when: before
      severity: warning
      title: Review each instance's RBAC policy for Argo CD 3.0.
