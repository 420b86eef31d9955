format_version: 1
project: cert-manager
match:
  charts: [cert-manager]
  home: [jetstack]
facts:
  - from: "<0.11.0"
    to: ">=0.11.0"
    source: https://github.com/cert-manager/website/blob/master/content/docs/releases/upgrading/upgrading-0.10-0.11.md
    why: >-
      Existing Issuers, Certificates and Ingress annotations stop working, because 0.11 reads `cert-manager.io`
      in place of `certmanager.k8s.io`. ACME issuers must also use `solvers` by then.
    step:
      when: before
      severity: warning
      title: Back up your resources, uninstall cert-manager, and convert resources and annotations for a fresh install.
      commands:
        - kubectl get issuers.certmanager.k8s.io,clusterissuers.certmanager.k8s.io,certificates.certmanager.k8s.io -A -o yaml > cert-manager-backup.yaml

  - from: "<1.0.0"
    to: ">=1.6.0"
    source: https://github.com/cert-manager/website/blob/master/content/docs/releases/upgrading/remove-deprecated-apis.md
    why: >-
      Resources written before 1.0 are stored in API versions that 1.6 stops serving. They can be migrated
      to `v1` only while a release from 1.0 to 1.5 is running.
    stop: {version: "1.5.5"}

  - from: ">=1.0.0 <1.7.0"
    to: ">=1.7.0"
    source: https://github.com/cert-manager/website/blob/master/content/docs/releases/upgrading/remove-deprecated-apis.md
    why: >-
      A cluster that once ran a release before 1.0 may still store resources in API versions that 1.7 removes.
      `cmctl upgrade migrate-api-version` rewrites them, and does nothing where none is left.
    step:
      when: before
      severity: note
      title: Migrate stored resources with cmctl if a CRD lists any stored version but v1.
      commands:
        - kubectl get crd -o custom-columns=NAME:.metadata.name,STORED:.status.storedVersions | grep -F cert-manager.io

  - from: "<1.15.0"
    to: ">=1.15.0"
    source: https://github.com/cert-manager/website/blob/master/content/docs/releases/upgrading/upgrading-1.14-1.15.md
    why: >-
      Gateway API support turns off if you enabled it with the `ExperimentalGatewayAPISupport` feature gate
      alone. From 1.15 it needs a controller flag.
    step:
      when: before
      severity: note
      title: Pass --enable-gateway-api to the controller if you use Gateway API.

  - from: "<1.18.0"
    to: ">=1.18.0"
    source: https://github.com/cert-manager/website/blob/master/content/docs/releases/release-notes/release-notes-1.18.md
    why: >-
      Each renewal now makes a new private key for a Certificate that sets no `rotationPolicy`, because the
      default changes from `Never` to `Always`.
    step:
      when: before
      severity: note
      title: Set spec.privateKey.rotationPolicy to Never on Certificates whose key must stay the same.
      commands:
        - kubectl get certificates.cert-manager.io -A -o custom-columns=NAMESPACE:.metadata.namespace,NAME:.metadata.name,ROTATION:.spec.privateKey.rotationPolicy

  - from: "<1.19.0"
    to: "1.19.0"
    source: https://github.com/cert-manager/website/blob/master/content/docs/releases/upgrading/upgrading-1.18-1.19.md
    why: A bug in 1.19.0 can reissue certificates that need no renewal. 1.19.1 fixes it.
    step:
      when: before
      severity: warning
      title: Upgrade to the latest 1.19 patch instead of 1.19.0.
