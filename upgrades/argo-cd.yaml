format_version: 1
project: argo-cd
match:
  charts: [argo-cd]
  home: [argoproj]
facts:
  - from: ">=7.7.2 <7.9.0"
    to: ">=7.9.0 <8.0.0"
    source: https://github.com/argoproj/argo-helm/blob/main/charts/argo-cd/README.md#790
    why: Redis HA may not recover by itself, because chart 7.9 goes back from Redis 7.4 to 7.2.
    step:
      when: after
      severity: note
      title: If you run redis-ha and its pods do not become ready, delete all of them together.
      commands:
        - kubectl -n {namespace} get pods -l app=redis-ha

  - from: "<8.0.0"
    to: ">=8.0.0"
    source: https://github.com/argoproj/argo-cd/blob/v3.0.0/docs/operator-manual/upgrading/2.14-3.0.md
    why: >-
      Custom roles can lose access in Argo CD 3.0: logs need `logs, get`, and an Application's resources need
      `update/*` or `delete/*`. Policies that name a Dex `sub` claim stop matching.
    step:
      when: before
      severity: warning
      title: Review your RBAC policies for Argo CD 3.0.
      commands:
        - kubectl -n {namespace} get configmap argocd-rbac-cm -o yaml

  - from: "<8.0.0"
    to: ">=8.0.0"
    source: https://github.com/argoproj/argo-cd/blob/v3.0.0/docs/operator-manual/upgrading/2.14-3.0.md#removed-support-for-legacy-repo-config-in-argocd-cm
    why: >-
      Repositories and credentials that are declared in `argocd-cm` stop working. Argo CD 3.0 reads them only
      from Secrets.
    step:
      when: before
      severity: note
      title: Move any repositories and repository credentials from argocd-cm to Secrets.
      commands:
        - kubectl -n {namespace} get configmap argocd-cm -o yaml | grep -E '^  (repositories|repository\.credentials|helm\.repositories):'

  - from: "<9.1.0"
    to: ">=9.1.0"
    source: https://github.com/argoproj/argo-helm/blob/main/charts/argo-cd/README.md#910
    why: >-
      With `redis-ha` and server-side diff both on, the Application's status turns Unknown over the HAProxy
      Deployment's new selector.
    step:
      when: before
      severity: note
      title: If you run redis-ha, use client-side diff until the HAProxy Deployment has been replaced.
