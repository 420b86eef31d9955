format_version: 1
project: dapr
match:
  charts: [dapr]
facts:
  - to: ">=1.0.0"
    source: https://github.com/dapr/dapr/blob/v1.8.4/pkg/sentry/certs/store.go
    why: >-
      Emptying `dapr-trust-bundle` loses the root and issuer certificates behind Dapr's mutual TLS. Sentry
      writes them into this Secret unless you supply your own.
    written: {group: "", kind: Secret, name: dapr-trust-bundle, pointers: [/data]}

  - to: ">=1.12.0"
    source: https://github.com/dapr/dapr/blob/v1.12.0/pkg/sentry/server/ca/kube.go
    why: >-
      Sentry discards its stored certificates if ConfigMap `dapr-trust-bundle` does not hold the same root
      as the Secret. It writes that copy itself.
    written: {group: "", kind: ConfigMap, name: dapr-trust-bundle, pointers: [/data]}

  - to: ">=1.12.0"
    source: https://github.com/dapr/dapr/blob/v1.12.0/cmd/injector/main.go
    why: >-
      The API server cannot call the sidecar injector without this `caBundle`. The injector writes it at
      start, and again whenever the trust anchors change.
    written:
      group: admissionregistration.k8s.io
      kind: MutatingWebhookConfiguration
      name: dapr-sidecar-injector
      pointers: [/webhooks/0/clientConfig/caBundle]

  - to: ">=1.12.0"
    source: https://github.com/dapr/dapr/blob/v1.12.0/pkg/operator/operator.go
    why: >-
      Subscriptions cannot be converted between API versions once a sync restores the placeholder namespace
      `replaceme`. The operator writes the real namespace and its CA into this CRD.
    written:
      group: apiextensions.k8s.io
      kind: CustomResourceDefinition
      name: subscriptions.dapr.io
      pointers:
        - /spec/conversion/webhook/clientConfig/service/namespace
        - /spec/conversion/webhook/clientConfig/caBundle

  - to: ">=1.5.0 <1.12.0"
    source: https://github.com/dapr/dapr/blob/v1.8.4/pkg/operator/webhooks.go
    why: >-
      Subscriptions cannot be converted between API versions once a sync restores the placeholder namespace
      `replaceme`. The operator writes the real namespace into CRD `subscriptions.dapr.io`.
    step:
      when: after
      severity: note
      title: Check that the Subscription CRD's conversion webhook names Dapr's namespace.
      commands:
        - kubectl get crd subscriptions.dapr.io -o custom-columns=NAMESPACE:.spec.conversion.webhook.clientConfig.service.namespace

  - from: ">=1.5.0 <1.7.0"
    to: ">=1.8.0"
    source: https://github.com/dapr/docs/blob/v1.14/daprdocs/content/en/operations/support/support-release-policy.md
    why: Skipping 1.7 is untested. Dapr's upgrade path from 1.5 and 1.6 goes through 1.7.5.
    stop: {version: "1.7.5"}

  - from: ">=1.5.0 <1.8.0"
    to: ">=1.9.0"
    source: https://github.com/dapr/docs/blob/v1.14/daprdocs/content/en/operations/support/support-release-policy.md
    why: Skipping 1.8 is untested. Dapr's upgrade path from 1.5, 1.6 and 1.7 goes through 1.8.6.
    stop: {version: "1.8.6"}

  - from: ">=1.5.0 <1.8.0"
    to: ">=1.10.0"
    source: https://github.com/dapr/docs/blob/v1.14/daprdocs/content/en/operations/support/support-release-policy.md
    why: Skipping 1.9 is untested. Dapr's upgrade path from 1.5, 1.6 and 1.7 goes through 1.9.6.
    stop: {version: "1.9.6"}
