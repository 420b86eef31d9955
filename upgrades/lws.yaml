# In Git the chart's version is the placeholder 0.1.0 at every tag, so the ranges include it.
format_version: 1
project: lws
match:
  charts: [lws]
facts:
  - to: "0.1.0 || >=0.5.0"
    source: https://github.com/kubernetes-sigs/lws/blob/v0.5.0/pkg/cert/cert.go
    why: >-
      Emptying `lws-webhook-server-cert` takes away the webhook's serving certificate. The controller
      writes it into this Secret after it starts.
    written: {group: "", kind: Secret, name: lws-webhook-server-cert, pointers: [/data]}

  - to: "0.1.0 || >=0.5.0"
    source: https://github.com/kubernetes-sigs/lws/blob/v0.5.0/pkg/cert/cert.go
    why: >-
      The API server cannot call the mutating webhooks without their `caBundle`. The controller injects
      its own CA there after it starts.
    written:
      group: admissionregistration.k8s.io
      kind: MutatingWebhookConfiguration
      name: lws-mutating-webhook-configuration
      pointers: [/webhooks/0/clientConfig/caBundle, /webhooks/1/clientConfig/caBundle]

  - to: "0.1.0 || >=0.5.0"
    source: https://github.com/kubernetes-sigs/lws/blob/v0.5.0/pkg/cert/cert.go
    why: >-
      The API server cannot call the validating webhooks without their `caBundle`. The controller injects
      its own CA there after it starts.
    written:
      group: admissionregistration.k8s.io
      kind: ValidatingWebhookConfiguration
      name: lws-validating-webhook-configuration
      pointers: [/webhooks/0/clientConfig/caBundle, /webhooks/1/clientConfig/caBundle]
