format_version: 1
project: vault
match:
  charts: [vault]
  home: [hashicorp]
facts:
  - from: ">=0.10.0"
    to: ">=0.10.0"
    source: https://github.com/hashicorp/web-unified-docs/blob/main/content/vault/v1.20.x/content/docs/deploy/kubernetes/helm/run.mdx#upgrading-vault-on-kubernetes
    why: >-
      By default the servers keep the old image until you delete their pods, and return sealed unless auto-unseal
      is on. An older Vault may not read data that a newer one has changed, so a rollback needs the backup.
    step:
      when: after
      severity: note
      title: If the image changed, back up Vault, then replace and unseal its pods one at a time, the active one last.
      commands:
        - kubectl -n {namespace} get pods -l app.kubernetes.io/name=vault,component=server -L vault-active,vault-sealed,vault-version
