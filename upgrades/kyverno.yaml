format_version: 1
project: kyverno
match:
  charts: [kyverno]
facts:
  - from: ">=2.0.0 <3.0.0"
    to: ">=3.0.0"
    source: https://github.com/kyverno/kyverno/blob/kyverno-chart-3.0.0/charts/kyverno/README.md#migrating-from-v2-to-v3
    why: >-
      Kyverno does not support a direct upgrade from chart 2 to 3, and the chart's guard uses `lookup`, so it
      never fires under Argo CD. Both supported routes mean downtime; only a reinstall revalidates your policies.
    step:
      when: before
      severity: warning
      title: Back up policies, cleanup policies and exceptions, then uninstall Kyverno or scale its Deployments to zero.
      commands:
        - kubectl get "$(kubectl api-resources --api-group=kyverno.io -o name | grep -E 'policies|policyexceptions' | paste -sd, -)" -A -o yaml > kyverno-policies.yaml
