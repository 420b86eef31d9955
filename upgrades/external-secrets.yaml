format_version: 1
project: external-secrets
match:
  charts: [external-secrets]
facts:
  - from: "<0.16.0"
    to: ">=0.17.0"
    source: https://github.com/external-secrets/external-secrets/issues/4901
    why: >-
      A direct upgrade leaves no time to change your manifests: 0.15 does not serve `v1`, and 0.17 stops
      serving `v1beta1`. 0.16 serves both.
    stop: {version: "0.16.2"}

  - from: "<0.17.0"
    to: ">=0.17.0"
    source: https://github.com/external-secrets/external-secrets/issues/4785
    why: >-
      Every other Application that declares an ExternalSecret or a store as `external-secrets.io/v1beta1`
      stops syncing. Changing the `apiVersion` is normally the whole migration.
    step:
      when: before
      severity: warning
      title: While on 0.16, change external-secrets.io/v1beta1 to v1 in all your repositories and charts, and sync them.
