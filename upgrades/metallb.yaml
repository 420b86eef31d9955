format_version: 1
project: metallb
match:
  charts: [metallb]
  home: [metallb.github.io, quay.io/metallb]
facts:
  - from: "<0.13.0"
    to: ">=0.13.0"
    source: https://github.com/metallb/metallb/blob/main/website/content/configuration/migration_to_crds.md
    why: >-
      MetalLB loses its address pools and peers, because from 0.13 it reads custom resources and ignores its
      ConfigMap. The `quay.io/metallb/configmaptocrs` image converts the old configuration offline.
    step:
      when: before
      severity: warning
      title: Convert the ConfigMap to custom resources, to apply as soon as the new version is up.

  - from: ">=0.13.0 <0.14.0"
    to: ">=0.14.2"
    source: https://github.com/metallb/metallb/blob/main/website/content/release-notes/_index.md#version-0142
    why: >-
      Services get no address from a legacy AddressPool any more. From 0.14.2 MetalLB allocates only from
      IPAddressPools.
    step:
      when: before
      severity: note
      title: Replace any AddressPool with an IPAddressPool and its L2Advertisement or BGPAdvertisement.
      commands:
        - kubectl get addresspools.metallb.io -A
