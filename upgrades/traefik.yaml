format_version: 1
project: traefik
match:
  charts: [traefik]
facts:
  - from: "<28.0.0"
    to: ">=28.0.0"
    source: https://github.com/traefik/traefik/blob/v3.0.0/docs/content/migration/v2-to-v3.md#router-rule-matchers
    why: >-
      Routes stop matching if their rules use `Headers`, a pattern in `PathPrefix`, the old `HostRegexp` form,
      or several values in one `Host`. Chart 28 brings Traefik 3, which reads rules in a new syntax by default.
    step:
      when: before
      severity: warning
      title: Check your route rules, and set the Helm value core.defaultRuleSyntax to v2 until they are rewritten.
      commands:
        - kubectl get "$(kubectl api-resources -o name | grep -F ingressroutes.traefik. | paste -sd, -)" -A -o 'custom-columns=NAMESPACE:.metadata.namespace,NAME:.metadata.name,RULES:.spec.routes[*].match'
