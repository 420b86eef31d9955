format_version: 1
project: strimzi
match:
  charts: [strimzi-kafka-operator]
facts:
  - from: "<0.39.0"
    to: ">=0.46.0"
    source: https://github.com/strimzi/strimzi-kafka-operator/blob/1.0.0/documentation/modules/upgrading/con-migrate-kraft-pre-0.39.adoc
    why: >-
      The new operator cannot run or migrate a Kafka cluster that uses ZooKeeper. The move to KRaft needs
      a release from 0.39 to 0.45.
    stop: {version: "0.45.2"}

  - from: "<0.46.0"
    to: ">=0.46.0"
    source: https://github.com/strimzi/strimzi-kafka-operator/blob/main/CHANGELOG.md#0460
    why: >-
      Kafka clusters on ZooKeeper and MirrorMaker 1 deployments are no longer managed from 0.46, which also
      cannot migrate them. 0.45 is the last release that can.
    step:
      when: before
      severity: warning
      title: Migrate every Kafka cluster to KRaft, and MirrorMaker 1 to MirrorMaker 2.
      commands:
        - kubectl get kafkas.kafka.strimzi.io -A -o custom-columns=NAMESPACE:.metadata.namespace,NAME:.metadata.name,METADATA:.status.kafkaMetadataState

  - from: "<0.49.0"
    to: ">=0.49.0"
    source: https://github.com/strimzi/strimzi-kafka-operator/blob/1.0.0/documentation/modules/upgrading/con-api-conversion-v1.adoc
    why: >-
      A KafkaUser whose ACL rules use the singular `operation` is not fit for 0.49, which adds the `v1` API.
      Those rules must use the `operations` list first.
    step:
      when: before
      severity: note
      title: Replace operation with operations in the ACL rules of each KafkaUser.
      commands:
        - kubectl get kafkausers.kafka.strimzi.io -A -o 'custom-columns=NAMESPACE:.metadata.namespace,NAME:.metadata.name,SINGULAR:.spec.authorization.acls[*].operation'

  - from: "<0.49.0"
    to: ">=1.0.0"
    source: https://github.com/strimzi/strimzi-kafka-operator/blob/0.51.0/documentation/assemblies/upgrading/assembly-api-conversion.adoc
    why: >-
      Your resources cannot be converted to `v1`, the only API of 1.0, on the release that you run. Only
      0.49 to 0.51 serve both the old and the new API.
    stop: {version: "0.51.0"}

  - from: "<1.0.0"
    to: ">=1.0.0"
    source: https://github.com/strimzi/strimzi-kafka-operator/blob/0.51.0/documentation/modules/upgrading/con-conversion-tool-commands.adoc
    why: >-
      Resources left at `v1beta2` do not work with 1.0. On 0.49 to 0.51, use the release's `v1-api-conversion.sh`:
      `convert-file` for manifests in Git, `convert-resource` for live objects, and `crd-upgrade` last.
    step:
      when: before
      severity: warning
      title: Convert every Strimzi resource to v1, until each CRD lists v1 as its only stored version.
      commands:
        - kubectl get crd -o custom-columns=NAME:.metadata.name,STORED:.status.storedVersions | grep -F strimzi.io
