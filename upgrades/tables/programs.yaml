# What is known of a program by its name. A row has its upgrade path and, if it has `old_files`, what
# counts as a major version of its data on disk.
#
#   images     Regular expressions; one must match the end of an image's repository, from a slash on.
#   versions   Regular expressions searched in `name:tag`, in order; the first group is the version.
#              Without a match, the version is the leading number of the tag, less an optional `v`.
#   major      How many leading numbers of the version make a major.
#   series     Known majors, oldest first. A version belongs to the longest one that is its prefix;
#              otherwise `major` decides. With `skipping: forbidden`, an upgrade must stop at each.
#   alike      Groups of majors that share one format.
#   old_files  refused: the new major does not start on the old files.
#              doubtful: whether it starts on them depends on its settings.
#              migrated: it converts them, and the old version cannot read them again.
#              kept: it reads them, and rolling back works as a rule.
#   skipping   Whether one upgrade may pass over a step or a stop. allowed, the default; unsupported: its
#              authors advise against it; forbidden: it refuses, or is known to break.
#   charts     The charts whose appVersion is its version. They count where no image tells.
#   repository Where its tags and notes are.
#   step       How many leading numbers make a step; by default, `major`. The steps are those of `series`
#              and, unless it keeps data, each next number after them.
#   reach      How many steps one upgrade may take; by default, one.
#   stops      Versions that must run before any later one; with `stops_from`, before that one or later.
#   one_way    A rise in that many leading numbers cannot be undone by going back to the old image.
#   one_way_at Nor can reaching one of these versions.
#   path_advice, path_source  As `advice` and `source`, for the path.
#   checks_owner  It starts only on a data folder that its own user owns.
#   advice     How the upgrade is done.
#   source     Where the facts come from. Further sources are in comments.
#   resources  Custom resources that name the program's version or image. `at` is a dotted path
#              (`[]` is every item of a list, `*` every key) to an image reference or a bare version.

programs:
  # The owner: checkDataDir in https://github.com/postgres/postgres/blob/master/src/backend/utils/init/miscinit.c
  - name: PostgreSQL
    repository: https://github.com/postgres/postgres
    images:
      - postgres
      - postgresql
      - postgresql-repmgr
      - 'postgresql-1\d(-c\d+s)?'
      - postgis
      - pgvector
      - pgvecto-rs
      - vchord-postgres
      - 'cloudnative-(pgvecto\.rs|vectorchord)'
      - 'timescaledb(-ha)?'
      - 'spilo-\d+'
      - 'crunchy-postgres(-gis)?'
      - percona-distribution-postgresql
    versions:
      - '[-:.]pg(\d+(?:\.\d+)?)'
      - '^(?:spilo|postgresql)-(\d+)[-:]'
      - ':(?:ubi|centos)\d+-(\d+(?:\.\d+)?)'
    major: 1
    series: ["9.2", "9.3", "9.4", "9.5", "9.6"]
    old_files: refused
    checks_owner: true
    skipping: allowed
    advice: Dump with the old version and restore into an empty volume, or convert the data directory with pg_upgrade.
    source: https://access.crunchydata.com/documentation/postgresql17/17.10/upgrading.html
    resources:
      - group: postgresql.cnpg.io
        kind: Cluster
        at: spec.imageName
        advice: &cloudnative-pg >-
          CloudNativePG 1.26 and later stop the whole cluster, run pg_upgrade and clone the replicas again.
          Keep the image on the same OS release, and take a base backup before and after.
        source: https://github.com/cloudnative-pg/cloudnative-pg/blob/main/docs/src/postgres_upgrades.md
      - group: postgresql.cnpg.io
        kind: Cluster
        at: spec.imageCatalogRef.major
        advice: *cloudnative-pg
        source: https://github.com/cloudnative-pg/cloudnative-pg/blob/main/docs/src/postgres_upgrades.md
      - group: acid.zalan.do
        kind: postgresql
        at: spec.postgresql.version
        advice: >-
          The operator runs pg_upgrade in place, which cannot be undone. If major_version_upgrade_mode is off,
          the pods stay on the old major until you run inplace_upgrade.py in the primary.
        source: https://github.com/zalando/postgres-operator/blob/master/docs/administrator.md
      - group: postgres-operator.crunchydata.com
        kind: PostgresCluster
        at: spec.postgresVersion
        advice: Convert the data with a PGUpgrade resource while the cluster is shut down, and change this field afterwards.
        source: https://access.crunchydata.com/documentation/postgres-operator/latest/guides/major-postgres-version-upgrade/
      - group: pgv2.percona.com
        kind: PerconaPGCluster
        at: spec.postgresVersion
        advice: Convert the data with a PerconaPGUpgrade resource. The cluster is down while it runs.
        source: https://github.com/percona/k8spg-docs/blob/main/docs/update-db-major.md

  # Downgrades: https://dev.mysql.com/doc/refman/9.0/en/downgrading.html
  # 9.7 as a required stop: https://dev.mysql.com/doc/refman/26.10/en/upgrade-paths.html
  # 8.0: https://docs.oracle.com/cd/E17952_01/mysql-8.0-en/downgrading.html
  - name: MySQL
    repository: https://github.com/mysql/mysql-server
    one_way: 2
    path_advice: >-
      The old image works again only within one LTS series, or within 8.0 down to 8.0.35.
      Any other way back takes a backup, a logical dump or replication.
    path_source: https://dev.mysql.com/doc/refman/9.5/en/downgrading.html
    images: [mysql, mysql-server, percona, percona-server, percona-xtradb-cluster]
    versions: ['^percona:ps-(\d+(?:\.\d+)*)']
    major: 2
    series: ["5.6", "5.7", "8.0", "8.4", "9.7"]
    old_files: migrated
    skipping: forbidden
    advice: >-
      Run MySQL Shell's upgrade checker, take a backup, and stop at each LTS series.
      The old version cannot be started on the upgraded files.
    source: https://dev.mysql.com/doc/refman/9.0/en/upgrade-paths.html
    resources:
      - group: mysql.oracle.com
        kind: InnoDBCluster
        at: spec.version
        source: https://github.com/mysql/mysql-operator/blob/trunk/deploy/deploy-crds.yaml
      - group: pxc.percona.com
        kind: PerconaXtraDBCluster
        at: spec.pxc.image
        source: https://github.com/datreeio/CRDs-catalog/blob/main/pxc.percona.com/perconaxtradbcluster_v1.json
      - group: ps.percona.com
        kind: PerconaServerMySQL
        at: spec.mysql.image
        source: https://github.com/datreeio/CRDs-catalog/blob/main/ps.percona.com/perconaservermysql_v1alpha1.json

  # Downgrades: https://mariadb.com/docs/server/server-management/install-and-upgrade-mariadb/downgrading-between-major-versions-of-mariadb.md
  - name: MariaDB
    repository: https://github.com/MariaDB/server
    images: [mariadb, mariadb-galera]
    major: 2
    old_files: migrated
    skipping: allowed
    advice: >-
      Take a backup, shut down cleanly, and run mariadb-upgrade on the new version (MARIADB_AUTO_UPGRADE does
      that in the official image). A Galera cluster has its own upgrade procedure.
    source: https://mariadb.com/docs/server/server-management/install-and-upgrade-mariadb/upgrading/upgrading-between-major-mariadb-versions
    resources:
      - group: k8s.mariadb.com
        kind: MariaDB
        at: spec.image
        source: https://github.com/datreeio/CRDs-catalog/blob/main/k8s.mariadb.com/mariadb_v1alpha1.json

  # 8.2 and 8.3 are optional stops: https://www.mongodb.com/docs/upcoming/release-notes/9.0-upgrade-from-8.0/
  - name: MongoDB
    repository: https://github.com/mongodb/mongo
    images: [mongo, mongodb, mongodb-sharded, 'mongodb-(community|enterprise)-server', percona-server-mongodb]
    major: 2
    series: ["3.6", "4.0", "4.2", "4.4", "5.0", "6.0", "7.0", "8.0", "9.0"]
    old_files: migrated
    skipping: forbidden
    advice: >-
      Go one major at a time, and before each step check that featureCompatibilityVersion equals the running major.
      Raise it only once you no longer need to roll back.
    source: https://www.mongodb.com/docs/manual/release-notes/8.0-upgrade-replica-set/
    resources:
      - group: mongodbcommunity.mongodb.com
        kind: MongoDBCommunity
        at: spec.version
        source: https://github.com/datreeio/CRDs-catalog/blob/main/mongodbcommunity.mongodb.com/mongodbcommunity_v1.json
      - group: psmdb.percona.com
        kind: PerconaServerMongoDB
        at: spec.image
        source: https://github.com/datreeio/CRDs-catalog/blob/main/psmdb.percona.com/perconaservermongodb_v1.json

  # Downgrades: https://github.com/elastic/docs-content/blob/main/deploy-manage/upgrade/deployment-or-cluster/elasticsearch.md
  # Stops:
  # https://github.com/elastic/docs-content/blob/main/deploy-manage/upgrade/deployment-or-cluster/upgrade-717.md
  # Order of release: https://github.com/elastic/docs-content/blob/main/deploy-manage/upgrade.md
  - name: Elasticsearch
    repository: https://github.com/elastic/elasticsearch
    stops: ["7.17", "8.19"]
    one_way: 3
    path_advice: >-
      Enter a major from the last minor before it, and choose a target that was released later than what you run.
      The only way back is to restore a snapshot into an empty cluster.
    path_source:
      https://github.com/elastic/docs-content/blob/main/deploy-manage/upgrade/deployment-or-cluster/elasticsearch.md
    images: [elasticsearch, elasticsearch-oss]
    major: 1
    series: ["6", "7", "8", "9"]
    old_files: migrated
    skipping: forbidden
    advice: >-
      Move to the last minor first (7.17, 8.19) and clear what the Upgrade Assistant reports, such as indices
      from the major before. Take a snapshot, since nodes cannot be downgraded.
    source: https://github.com/elastic/docs-content/blob/main/deploy-manage/upgrade/deployment-or-cluster/upgrade-717.md
    resources:
      - group: elasticsearch.k8s.elastic.co
        kind: Elasticsearch
        at: spec.version
        source: https://github.com/datreeio/CRDs-catalog/blob/main/elasticsearch.k8s.elastic.co/elasticsearch_v1beta1.json

  - name: OpenSearch
    repository: https://github.com/opensearch-project/OpenSearch
    one_way: 3
    path_advice: >-
      Store a snapshot outside the cluster, and upgrade the cluster manager nodes last.
      Going back means a new installation, filled from that snapshot.
    path_source: https://docs.opensearch.org/docs/migrate-or-upgrade/rolling-upgrade
    images: [opensearch]
    major: 1
    series: ["1", "2", "3"]
    old_files: migrated
    skipping: forbidden
    advice: >-
      Store a snapshot outside the cluster, then go one major at a time.
      The only way back is to restore it into a new cluster.
    source: https://docs.opensearch.org/docs/migrate-or-upgrade/rolling-upgrade
    resources:
      - group: opensearch.org
        kind: OpenSearchCluster
        at: spec.general.version
        source: https://github.com/opensearch-project/opensearch-k8s-operator/blob/main/docs/userguide/main.md
      - group: opensearch.opster.io
        kind: OpenSearchCluster
        at: spec.general.version
        source: https://github.com/opensearch-project/opensearch-k8s-operator/blob/main/docs/userguide/main.md

  - name: Kafka
    repository: https://github.com/apache/kafka
    images: [kafka, kafka-native]
    # Strimzi's tags start with the operator's version: 0.45.0-kafka-3.9.0.
    versions: ['-kafka-(\d+(?:\.\d+)*)']
    major: 1
    series: ["3", "4"]
    old_files: migrated
    skipping: forbidden
    advice: >-
      Kafka 4 needs KRaft with metadata version 3.3 or later, so migrate from ZooKeeper while still on 3.x.
      Raise the metadata version last, as that step cannot as a rule be undone.
    source: https://kafka.apache.org/43/getting-started/upgrade/
    resources:
      - group: kafka.strimzi.io
        kind: Kafka
        at: spec.kafka.version
        source: https://github.com/datreeio/CRDs-catalog/blob/main/kafka.strimzi.io/kafka_v1.json

  - name: Confluent Platform Kafka
    images: [cp-kafka, cp-server]
    major: 1
    series: ["7", "8"]
    old_files: migrated
    skipping: forbidden
    advice: Confluent Platform 8 has no ZooKeeper mode. Move to 7.7.1 or a later 7.x and migrate to KRaft there first.
    source: https://docs.confluent.io/platform/7.0/installation/upgrade.html
    resources:
      - group: platform.confluent.io
        kind: Kafka
        at: spec.image.application
        source: https://github.com/datreeio/CRDs-catalog/blob/main/platform.confluent.io/kafka_v1beta1.json

  - name: RabbitMQ
    repository: https://github.com/rabbitmq/rabbitmq-server
    one_way: 2
    path_advice: >-
      Downgrades are untested, and even going back by one patch has failed for some releases.
      A blue-green upgrade keeps the old cluster as a way back.
    path_source: https://github.com/rabbitmq/rabbitmq-website/blob/main/versioned_docs/version-4.3/upgrade.md
    images: [rabbitmq]
    major: 2
    # 4.0 and 4.1 are optional stops: 3.13 may go straight to 4.2.
    series: ["3.7", "3.8", "3.9", "3.10", "3.11", "3.12", "3.13", "4.2", "4.3"]
    old_files: migrated
    skipping: forbidden
    advice: >-
      Enable all stable feature flags before each step, and back up the data directory, since downgrades are
      unsupported. A 3.13 cluster that uses Khepri cannot move to 4.x in place.
    source: https://github.com/rabbitmq/rabbitmq-website/blob/main/versioned_docs/version-4.3/upgrade.md
    resources:
      - group: rabbitmq.com
        kind: RabbitmqCluster
        at: spec.image
        source: https://github.com/datreeio/CRDs-catalog/blob/main/rabbitmq.com/rabbitmqcluster_v1beta1.json

  # A failed rollback: https://github.com/redis/redis/issues/14064
  - name: Redis
    repository: https://github.com/redis/redis
    images: [redis, redis-cluster]
    major: 2
    series: ["5", "6"]
    alike: [["5", "6"], ["7.4", "8.0", "8.2", "8.4"]]
    old_files: migrated
    skipping: allowed
    advice: >-
      Keep a copy of the data files, since Redis cannot load a newer RDB format than its own.
      The format changed at 7.0, 7.2, 7.4 and 8.6; it is the same from 5.0 to 6.2 and from 7.4 to 8.4.
    source: https://github.com/redis/librdb/blob/main/src/redisver.h
    resources:
      - group: redis.redis.opstreelabs.in
        kind: Redis
        at: spec.kubernetesConfig.image
        source: https://github.com/datreeio/CRDs-catalog/blob/main/redis.redis.opstreelabs.in/redis_v1beta2.json
      - group: redis.redis.opstreelabs.in
        kind: RedisCluster
        at: spec.kubernetesConfig.image
        source: https://github.com/datreeio/CRDs-catalog/blob/main/redis.redis.opstreelabs.in/rediscluster_v1beta2.json
      - group: redis.redis.opstreelabs.in
        kind: RedisReplication
        at: spec.kubernetesConfig.image
        source: https://github.com/datreeio/CRDs-catalog/blob/main/redis.redis.opstreelabs.in/redisreplication_v1beta2.json
      - group: databases.spotahome.com
        kind: RedisFailover
        at: spec.redis.image
        source: https://github.com/datreeio/CRDs-catalog/blob/main/databases.spotahome.com/redisfailover_v1.json

  - name: Valkey
    repository: https://github.com/valkey-io/valkey
    images: [valkey, valkey-cluster]
    major: 2
    series: ["7", "8"]
    alike: [["7", "8"], ["9.0", "9.1"]]
    old_files: migrated
    skipping: allowed
    advice: >-
      Keep a copy of the data files for a rollback. The RDB format is the same in 7.x and 8.x,
      and changes at 9.0, 9.2 and 10.0.
    source: https://github.com/valkey-io/valkey/blob/unstable/src/rdb.h

  # Downgrades: https://etcd.io/docs/v3.6/downgrades/downgrade_3_6
  - name: etcd
    repository: https://github.com/etcd-io/etcd
    images: [etcd]
    major: 2
    series: ["3.0", "3.1", "3.2", "3.3", "3.4", "3.5", "3.6", "3.7"]
    old_files: migrated
    skipping: forbidden
    advice: >-
      Take a snapshot, move to the latest patch, then go up one minor at a time.
      Going back takes etcd's downgrade procedure, not only the old image.
    source: https://etcd.io/docs/v3.6/upgrades/upgrading-etcd

  # File compatibility: https://github.com/apache/cassandra/blob/trunk/NEWS.txt
  - name: Cassandra
    repository: https://github.com/apache/cassandra
    images: [cassandra, cass-management-api]
    major: 1
    series: ["2", "3", "4", "5"]
    old_files: migrated
    skipping: forbidden
    advice: >-
      Move to the latest patch, take a snapshot, and go one major at a time.
      Run nodetool upgradesstables once every node has the new version.
    source: https://docs.datastax.com/en/luna-cassandra/guides/upgrade/planning.html
    resources:
      - group: cassandra.datastax.com
        kind: CassandraDatacenter
        at: spec.serverVersion
        source: https://github.com/k8ssandra/cass-operator/blob/master/README.md
      - group: k8ssandra.io
        kind: K8ssandraCluster
        at: spec.cassandra.serverVersion
        source: https://github.com/k8ssandra/k8ssandra-operator/blob/main/test/testdata/fixtures/multi-dc/k8ssandra.yaml
      - group: k8ssandra.io
        kind: K8ssandraCluster
        at: spec.cassandra.datacenters[].serverVersion
        source: https://github.com/k8ssandra/k8ssandra-operator/blob/main/test/testdata/fixtures/single-dc/k8ssandra.yaml

  # Finalization: https://github.com/cockroachdb/docs/blob/main/src/current/_includes/common/upgrade/disable-auto-finalization.md
  - name: CockroachDB
    repository: https://github.com/cockroachdb/cockroach
    images: [cockroach]
    major: 2
    # Regular releases. From 24.2 on, every second release is an Innovation release, an optional stop.
    series: ["19.1", "19.2", "20.1", "20.2", "21.1", "21.2", "22.1", "22.2", "23.1", "23.2", "24.1", "24.3", "25.2", "25.4", "26.2"]
    old_files: migrated
    skipping: forbidden
    advice: >-
      Stop at every Regular release and finalize it. To keep a way back, set cluster.preserve_downgrade_option
      first; otherwise the upgrade can become final as soon as all nodes run the new version.
    source: https://cockroachlabs.com/docs/stable/upgrade-cockroach-version
    resources:
      - group: crdb.cockroachlabs.com
        kind: CrdbCluster
        at: spec.cockroachDBVersion
        source: https://github.com/cockroachdb/cockroach-operator/blob/master/examples/example.yaml
      - group: crdb.cockroachlabs.com
        kind: CrdbCluster
        at: spec.image.name
        source: https://github.com/cockroachdb/cockroach-operator/blob/master/examples/example.yaml

  # Version 3: https://github.com/bitnami/charts/blob/main/bitnami/influxdb/README.md
  - name: InfluxDB
    repository: https://github.com/influxdata/influxdb
    images: [influxdb]
    major: 1
    old_files: doubtful
    skipping: allowed
    advice: >-
      From 1 to 2, export the continuous queries and convert the data with influxd upgrade.
      Version 3 has another storage engine, so write the data into a new instance.
    source: https://docs.influxdata.com/influxdb/v2/install/upgrade/v1-to-v2/docker/

  # From 4.4 to 5: https://neo4j.com/docs/upgrade-migration-guide/current/version-5/migration/
  # Downgrades: https://neo4j.com/docs/operations-manual/current/upgrade/planning/index.html
  # Discovery: https://neo4j.com/docs/upgrade-migration-guide/current/version-2025-2026/upgrade
  - name: Neo4j
    repository: https://github.com/neo4j/neo4j
    stops: ["5.26"]
    one_way: 3
    path_advice: >-
      Run 5.26 before any calendar version, and switch a cluster to discovery service v2 while there.
      Going back takes a backup from before the upgrade.
    path_source: https://neo4j.com/docs/upgrade-migration-guide/current/version-2025-2026
    images: [neo4j]
    major: 1
    # The calendar versions from 2025 on may be skipped.
    series: ["3", "4", "5"]
    old_files: migrated
    skipping: forbidden
    advice: >-
      From 4.4 to 5, restore a dump into a new server and migrate it there; changing the image is not enough.
      Stop at 5.26 before 2025 or later, and keep a backup, since downgrades are unsupported.
    source: https://neo4j.com/docs/upgrade-migration-guide/current/version-2025-2026

  - name: ClickHouse
    repository: https://github.com/ClickHouse/ClickHouse
    images: [clickhouse, clickhouse-server]
    major: 1
    old_files: kept
    skipping: allowed
    advice: >-
      The version is a year and a month, not a format. Keep each step within a year;
      rolling back works as a rule until you use a new feature.
    source: https://clickhouse.com/docs/operations/update

  - name: Solr
    repository: https://github.com/apache/solr
    images: [solr]
    major: 1
    series: ["6", "7", "8", "9", "10"]
    old_files: migrated
    skipping: forbidden
    advice: >-
      Solr reads indexes built by its own major or the one before. Reindex anything older,
      even if it has already been through an upgrade.
    source: https://cwiki.apache.org/confluence/display/SOLR/VersionCompatibility
    resources:
      - group: solr.apache.org
        kind: SolrCloud
        at: spec.solrImage.tag
        source: https://github.com/apache/solr-operator/blob/main/helm/solr/templates/solrcloud.yaml

  # The flag's name: https://github.com/meilisearch/meilisearch/pull/6486
  # check_version compares major, minor and patch, so the files of another patch release are refused too.
  - name: Meilisearch
    repository: https://github.com/meilisearch/meilisearch
    one_way: 3
    path_advice: >-
      Even a patch release refuses the old files unless started with --upgrade-db, which needs files from 1.12 or
      later. No older release opens them afterwards.
    path_source: https://github.com/meilisearch/meilisearch/blob/main/crates/meilisearch/src/lib.rs
    images: [meilisearch]
    major: 3
    old_files: refused
    skipping: allowed
    advice: >-
      Create a dump with the old version and import it with the new one. Recent releases can instead convert
      the files when started with --upgrade-db, earlier named --experimental-dumpless-upgrade.
    source: https://www.meilisearch.com/docs/resources/migration/updating

  # No stop and no one-way release: 2.55 is optional, and 3 can go back to it, though no further.
  # https://github.com/prometheus/prometheus/blob/main/docs/migration.md
  - name: Prometheus
    repository: https://github.com/prometheus/prometheus
    images: [prometheus]
    major: 1
    old_files: migrated
    skipping: allowed
    advice: No release before 2.55 can read the data that Prometheus 3 writes. Stop at 2.55 first to keep a way back.
    source: https://github.com/prometheus/prometheus/blob/main/docs/migration.md
    resources:
      - group: monitoring.coreos.com
        kind: Prometheus
        at: spec.version
        source: https://github.com/prometheus-community/helm-charts/blob/main/charts/kube-prometheus-stack/charts/crds/crds/crd-prometheuses.yaml
      - group: monitoring.coreos.com
        kind: Prometheus
        at: spec.image
        source: https://github.com/prometheus-community/helm-charts/blob/main/charts/kube-prometheus-stack/charts/crds/crds/crd-prometheuses.yaml

  # No stop: skipping is tolerated if tested first.
  # https://github.com/grafana/loki/blob/main/docs/sources/setup/upgrade/_index.md
  - name: Loki
    repository: https://github.com/grafana/loki
    images: [loki]
    major: 1
    old_files: doubtful
    skipping: allowed
    advice: >-
      Loki 3 starts by default only if the active schema is v13 with the TSDB index. If yours is not,
      add such a period to schema_config first, or set allow_structured_metadata to false.
    source: https://github.com/grafana/loki/blob/main/docs/sources/setup/upgrade/_index.md

  - name: Nextcloud
    repository: https://github.com/nextcloud/server
    one_way: 3
    path_advice: >-
      The image exits if the installation is newer than itself, even by a patch, or more than one major older.
      Keep a backup to go back to.
    path_source: https://github.com/nextcloud/docker/blob/master/docker-entrypoint.sh
    images: [nextcloud]
    major: 1
    series: ["15", "16", "17", "18", "19", "20", "21", "22", "23", "24", "25", "26", "27", "28", "29", "30", "31", "32", "33", "34"]
    old_files: migrated
    skipping: forbidden
    advice: >-
      Take a backup and go one major at a time. The image upgrades the installation when it starts,
      and an older image then refuses to run.
    source: https://github.com/nextcloud/documentation/blob/master/admin_manual/maintenance/upgrade.rst

  # Operators, and parts of the platform

  # Patch downgrades are refused too: checkLHUpgradePath in
  # https://github.com/longhorn/longhorn-manager/blob/master/upgrade/util/util.go
  # That check can be switched off, and it lets some vendors' builds take two minors at once.
  - name: Longhorn
    images: [longhorn-manager]
    charts: [longhorn]
    repository: https://github.com/longhorn/longhorn
    step: 2
    skipping: forbidden
    one_way: 3
    path_advice: >-
      Upgrade one minor version at a time; since 1.5 Longhorn refuses a longer jump and any downgrade.
      A finished upgrade cannot be undone, so take a Longhorn system backup first.
    path_source: https://github.com/longhorn/website/blob/master/content/docs/1.9.0/deploy/upgrade/_index.md

  # The question of skipping: https://github.com/rook/rook/issues/9880
  - name: Rook
    images: [rook/ceph]
    charts: [rook-ceph, rook-ceph-cluster]
    repository: https://github.com/rook/rook
    step: 2
    skipping: unsupported
    path_advice: >-
      The supported paths lead from one minor version to the next, and each has its own guide. Follow them in turn.
    path_source: https://github.com/rook/rook/blob/master/Documentation/Upgrade/rook-upgrade.md

  # The refusal: can_upgrade_from in https://github.com/ceph/ceph/blob/main/src/common/ceph_releases.cc
  # Downgrades: _check_target_version in https://github.com/ceph/ceph/blob/main/src/pybind/mgr/cephadm/upgrade.py
  - name: Ceph
    images: [ceph/ceph]
    repository: https://github.com/ceph/ceph
    step: 1
    skipping: forbidden
    reach: 2
    one_way: 1
    path_advice: >-
      One upgrade may advance by two major releases at most, and must finish before the next begins.
      Ceph cannot return to an earlier major release.
    path_source: https://github.com/ceph/ceph/blob/main/doc/releases/general.rst

  # The stop: config/crds/bases/external-secrets.io_externalsecrets.yaml at v0.15.1, v0.16.0 and v0.17.0, and
  # https://github.com/external-secrets/external-secrets/issues/4901
  - name: External Secrets Operator
    images: [external-secrets/external-secrets]
    charts: [external-secrets]
    repository: https://github.com/external-secrets/external-secrets
    step: 2
    skipping: unsupported
    series: ["0.1", "0.2", "0.3", "0.4", "0.5", "0.6", "0.7", "0.8", "0.9", "0.10", "0.11", "0.12", "0.13", "0.14",
             "0.15", "0.16", "0.17", "0.18", "0.19", "0.20", "1.0", "1.1", "1.2", "1.3", "2.0", "2.1", "2.2", "2.3",
             "2.4", "2.5", "2.6", "2.7", "2.8", "2.9"]
    stops: ["0.16"]
    path_advice: >-
      The maintainers ask for one minor version at a time. Change your manifests from v1beta1 to v1 while on 0.16,
      which serves both: 0.15 lacks v1, and 0.17 stops serving v1beta1.
    path_source: https://github.com/external-secrets/external-secrets/blob/main/docs/introduction/stability-support.md

  - name: cert-manager
    images: [cert-manager-controller]
    charts: [cert-manager]
    repository: https://github.com/cert-manager/cert-manager
    step: 2
    skipping: unsupported
    path_advice: >-
      Back up the cert-manager resources, then go through the newest patch of each minor version.
      Reinstalling can cover a long jump, but the maintainers do not promise that it works for every setup.
    path_source: https://github.com/cert-manager/website/blob/master/content/docs/installation/upgrade.md

  - name: Cilium
    images: [cilium/cilium]
    charts: [cilium]
    repository: https://github.com/cilium/cilium
    step: 2
    skipping: unsupported
    path_advice: >-
      Move to the newest patch of your minor version, run the pre-flight check, then go up one minor.
      Rollbacks also go one minor at a time; if you have used new features, read the version notes first.
    path_source: https://github.com/cilium/cilium/blob/main/Documentation/operations/upgrade.rst

  # Revisions: https://github.com/istio/istio.io/blob/master/content/en/docs/setup/upgrade/canary/index.md
  - name: Istio
    images: [istio/pilot, release/pilot]  # the second: registry.istio.io/release/pilot
    charts: [istiod]
    repository: https://github.com/istio/istio
    step: 2
    skipping: unsupported
    path_advice: >-
      In place, upgrade or downgrade by one minor version at a time, and restart the pods with sidecars after each.
      A canary upgrade, which installs a second revision, may advance by two minors.
    path_source: https://github.com/istio/istio.io/blob/master/content/en/docs/setup/upgrade/in-place/index.md

  # Its stops are in strimzi.yaml.
  - name: Strimzi
    images: [strimzi/operator]
    charts: [strimzi-kafka-operator]
    repository: https://github.com/strimzi/strimzi-kafka-operator
    skipping: allowed
    path_advice: >-
      You may skip versions, but migrate from ZooKeeper to KRaft before 0.46, and convert resources and CRDs to the
      v1 API on 0.49, 0.50 or 0.51 before 1.0. Going back to 0.45 or earlier works only if that release supports
      the Kafka version that is running.
    path_source: >-
      https://github.com/strimzi/strimzi-kafka-operator/blob/main/documentation/modules/upgrading/con-upgrade-paths.adoc

  - name: CloudNativePG
    images: [cloudnative-pg/cloudnative-pg]
    charts: [cloudnative-pg]
    repository: https://github.com/cloudnative-pg/cloudnative-pg
    step: 2
    skipping: unsupported
    path_advice: The maintainers advise installing the operator's versions in order and reading the notes of each first.
    path_source: https://github.com/cloudnative-pg/cloudnative-pg/blob/main/docs/src/installation_upgrade.md

  # The stop: https://github.com/crossplane/docs/blob/master/content/master/guides/upgrade-to-crossplane-v2.md
  - name: Crossplane
    images: [crossplane/crossplane]
    charts: [crossplane]
    repository: https://github.com/crossplane/crossplane
    step: 2
    skipping: unsupported
    series: ["1.0", "1.1", "1.2", "1.3", "1.4", "1.5", "1.6", "1.7", "1.8", "1.9", "1.10", "1.11", "1.12", "1.13",
             "1.14", "1.15", "1.16", "1.17", "1.18", "1.19", "1.20", "2.0", "2.1", "2.2", "2.3"]
    stops: ["1.20"]
    path_advice: >-
      Go through the newest patch of each minor version. Version 2 must be entered from 1.20, where
      `crossplane beta upgrade check` finds uses of the features that it removes.
    path_source: https://github.com/crossplane/docs/blob/master/content/master/guides/upgrade-crossplane.md

  - name: Kyverno
    images: [kyverno/kyverno]
    charts: [kyverno]
    repository: https://github.com/kyverno/kyverno
    skipping: allowed
    path_advice: >-
      With Helm you may skip minor versions after reading the notes of each, but reaching 1.10 or later from an older
      release takes a manual migration. An installation from the plain manifest must be removed and installed anew.
    path_source: https://github.com/kyverno/website/blob/main/src/content/docs/docs/installation/upgrading.md

  # The guides for 1.6 to 1.17 have the same prerequisite. The README's "n-2" test is about restoring older backups.
  - name: Velero
    images: [velero/velero]
    charts: [velero]
    repository: https://github.com/vmware-tanzu/velero
    step: 2
    skipping: unsupported
    path_advice: >-
      Each upgrade guide requires the previous minor version, so follow them in turn and update the CRDs as they say.
    path_source: https://github.com/vmware-tanzu/velero/blob/main/site/content/docs/main/upgrade-to-1.18.md

  # Rollback: upgrade-installation-with-operator.md, in the folder of path_source.
  # Release tags since 1.0 read `knative-v1.N.0`. The tag v0.27.0 is the same commit as knative-v1.0.0.
  - name: Knative Serving
    images: [serving/cmd/controller]
    repository: https://github.com/knative/serving
    step: 2
    skipping: unsupported
    series: ["0.20", "0.21", "0.22", "0.23", "0.24", "0.25", "0.26", "1.0", "1.1", "1.2", "1.3", "1.4", "1.5", "1.6",
             "1.7", "1.8", "1.9", "1.10", "1.11", "1.12", "1.13", "1.14", "1.15", "1.16", "1.17", "1.18", "1.19",
             "1.20", "1.21", "1.22", "1.23"]
    path_advice: >-
      Upgrade one minor version at a time. With the Knative Operator, undo a failed upgrade by setting
      `spec.version` back to the previous version.
    path_source: https://github.com/knative/docs/blob/main/docs/versioned/install/upgrade/README.md

  - name: KubeVirt
    images: [virt-operator]
    repository: https://github.com/kubevirt/kubevirt
    step: 2
    skipping: unsupported
    series: ["0.50", "0.51", "0.52", "0.53", "0.54", "0.55", "0.56", "0.57", "0.58", "0.59", "1.0", "1.1", "1.2",
             "1.3", "1.4", "1.5", "1.6", "1.7", "1.8", "1.9"]
    path_advice: >-
      Go from the newest patch of one minor version to the newest patch of the next.
      Within a minor, skipping a patch release is unsupported too.
    path_source: https://github.com/kubevirt/user-guide/blob/main/docs/cluster_admin/updating_and_deletion.md

  # From 1.10 on, clusterctl refuses a longer jump:
  # https://github.com/kubernetes-sigs/cluster-api/blob/main/cmd/clusterctl/client/cluster/upgrader.go
  - name: Cluster API
    images: [cluster-api-controller, kubeadm-bootstrap-controller, kubeadm-control-plane-controller]
    repository: https://github.com/kubernetes-sigs/cluster-api
    step: 2
    skipping: unsupported
    reach: 3
    one_way: 2
    path_advice: >-
      One upgrade may advance by three minor versions at most. Longer jumps and downgrades are unsupported
      and can break the management cluster.
    path_source: https://github.com/kubernetes-sigs/cluster-api/blob/main/docs/book/src/reference/versions.md

  - name: Argo CD
    images: [argoproj/argocd]
    charts: [argo-cd]
    repository: https://github.com/argoproj/argo-cd
    skipping: allowed
    path_advice: >-
      You may skip minor versions; read the upgrade notes of each one that you pass.
      Back up Argo CD's settings before a new major version.
    path_source: https://github.com/argoproj/argo-cd/blob/master/docs/operator-manual/upgrading/overview.md

  # Servers

  # The stops: https://github.com/gitlabhq/gitlabhq/blob/master/config/upgrade_path.yml
  # Those of 19 follow from the published schedule: x.2, x.5, x.8 and x.11.
  # Conditional stops: https://github.com/gitlabhq/gitlabhq/blob/master/doc/update/upgrade_paths.md
  # Going back: https://github.com/gitlabhq/gitlabhq/blob/master/doc/update/package/downgrade.md
  # A blocked upgrade: https://gitlab.com/gitlab-org/omnibus-gitlab/-/merge_requests/7575
  - name: GitLab
    images: ['gitlab/gitlab-(ce|ee)', 'gitlab-webservice-(ce|ee)']
    repository: https://gitlab.com/gitlab-org/gitlab
    skipping: forbidden
    stops: ["13.0", "13.1", "13.8", "13.12", "14.0", "14.3", "14.9", "14.10", "15.0", "15.4", "15.11", "16.3", "16.7",
            "16.11", "17.3", "17.5", "17.8", "17.11", "18.2", "18.5", "18.8", "18.11", "19.2", "19.5", "19.8", "19.11"]
    one_way: 2
    path_advice: >-
      Run the latest patch of each stop until its background migrations are done; some instances also need 15.1,
      16.0, 16.1, 16.2 or 17.1. Going back takes a database backup from the same version and edition.
    path_source: https://docs.gitlab.com/update/upgrade_paths

  - name: Gitea
    images: [gitea]
    charts: [gitea]
    repository: https://github.com/go-gitea/gitea
    one_way: 2
    path_advice: >-
      Back up first and clear the deprecation warnings in Site Administration. A new minor migrates the database
      when it starts, and only the backup gets you back.
    path_source: https://docs.gitea.com/installation/upgrade-from-gitea

  - name: Keycloak
    images: [keycloak]
    charts: [keycloak]
    repository: https://github.com/keycloak/keycloak
    one_way: 2
    path_advice: >-
      For a new minor or major, stop the old servers and back up the database first.
      Schema changes cannot be reverted, so going back takes that backup.
    path_source: https://github.com/keycloak/keycloak/blob/main/docs/documentation/upgrading/topics/prep_migration.adoc

  # The refusal: ensure_allowed_version in https://github.com/goauthentik/authentik/blob/main/lifecycle/migrate.py
  # The series: the tags of https://github.com/goauthentik/helm, and for 2026.11 the list of release notes.
  - name: authentik
    images: [goauthentik/server]
    charts: [authentik]
    repository: https://github.com/goauthentik/authentik
    step: 2
    skipping: forbidden
    series: ["2023.1", "2023.2", "2023.3", "2023.4", "2023.5", "2023.6", "2023.8", "2023.10", "2024.2", "2024.4",
             "2024.6", "2024.8", "2024.10", "2024.12", "2025.2", "2025.4", "2025.6", "2025.8", "2025.10", "2025.12",
             "2026.2", "2026.5", "2026.8", "2026.11"]
    one_way: 2
    path_advice: >-
      Run the latest patch of every release in turn, and keep the outposts on the server's version.
      Going back takes a backup of the PostgreSQL database.
    path_source: https://github.com/goauthentik/authentik/blob/main/website/docs/install-config/upgrade.mdx

  # Going back: https://developer.hashicorp.com/vault/docs/upgrade/rollback
  - name: Vault
    images: [hashicorp/vault, bitnami/vault]
    charts: [vault]
    repository: https://github.com/hashicorp/vault
    skipping: allowed
    one_way: 2
    path_advice: >-
      Take a snapshot, work through the important changes of each release on the way, and unseal after the restart.
      Going back takes the snapshot and the old configuration as well as the old image.
    path_source: https://developer.hashicorp.com/vault/docs/upgrade

  # The series to 2.0: https://github.com/endoflife-date/endoflife.date/blob/master/products/consul.md
  # 2.1: the chart in https://github.com/hashicorp/consul-k8s
  - name: Consul
    images: [consul]
    charts: [consul]
    repository: https://github.com/hashicorp/consul
    step: 2
    skipping: unsupported
    reach: 2
    series: ["1.8", "1.9", "1.10", "1.11", "1.12", "1.13", "1.14", "1.15", "1.16", "1.17", "1.18", "1.19", "1.20",
             "1.21", "1.22", "2.0", "2.1"]
    path_advice: >-
      Advance by no more than two releases at once, as from 1.12 to 1.14; Enterprise may go from one LTS to the next.
      Restart the servers one by one, and the clients after them.
    path_source: https://developer.hashicorp.com/consul/docs/upgrade/instructions

  # The reach is that of the guides for 2.14 and 2.15; those for 2.5 to 2.13 reach back two minors.
  # Going back: https://github.com/goharbor/website/blob/main/docs/administration/upgrade/helm-upgrade.md
  - name: Harbor
    images: [harbor-core]
    charts: [harbor]
    repository: https://github.com/goharbor/harbor
    step: 2
    skipping: unsupported
    reach: 3
    one_way: 2
    path_advice: >-
      The upgrade guides cover three minors at once for 2.14 and 2.15, and two for 2.5 to 2.13.
      Back up the database, since rolling the chart back does not revert the schema.
    path_source: https://github.com/goharbor/website/blob/main/docs/administration/upgrade/_index.md

  - name: Grafana
    images: [grafana/grafana, bitnami/grafana]
    charts: [grafana]
    repository: https://github.com/grafana/grafana
    one_way_at: ["13.0"]
    path_advice: >-
      Grafana 13 moves dashboards and folders to unified storage, and an older version sees only the stale tables.
      Going back takes a database backup. Avoid 13.0.0, which can lose dashboards if Git Sync is on.
    path_source: https://github.com/grafana/grafana/blob/main/docs/sources/upgrade-guide/upgrade-v13.0/index.md

  # Two lines of versions share the image. 24.12 is a stop for Community Build only, so it is not
  # listed. The LTA 2025.4 is no stop, since 2025.1 may go straight to 2026.1.
  # 24.12, /setup and the refusals: DatabaseVersion.java and DatabaseServerCompatibility.java in the repository.
  - name: SonarQube
    images: [sonarqube]
    repository: https://github.com/SonarSource/sonarqube
    skipping: forbidden
    stops: ["7.9", "8.9", "9.9", "2025.1", "2026.1"]
    one_way: 2
    path_advice: >-
      Server must stop at 9.9, 2025.1 and 2026.1, and Community Build at 24.12. At each step, back up the database
      and start the migration at /setup; an older version refuses the migrated database.
    path_source: https://docs.sonarsource.com/sonarqube-server/server-update-and-maintenance/update/determine-path

  # Schema jobs: manageSchema in https://github.com/temporalio/helm-charts/blob/main/README.md
  - name: Temporal
    images: [temporalio/server]
    charts: [temporal]
    repository: https://github.com/temporalio/temporal
    step: 2
    skipping: unsupported
    path_advice: >-
      Move to the latest patch, then take one minor at a time, as data is compatible only between neighbours.
      Update the database schema where the release notes ask for it; the chart's jobs do so by default.
    path_source: https://docs.temporal.io/self-hosted-guide/upgrade-server

  # Any release from 1.132.0 to 1.136.0 serves as the stop, and only 1.137 and later need it:
  # https://github.com/immich-app/immich/blob/main/docs/src/pages/errors.md
  - name: Immich
    images: [immich-server]
    repository: https://github.com/immich-app/immich
    skipping: forbidden
    stops: ["1.132"]
    stops_from: "1.137"
    one_way: 3
    path_advice: >-
      Before 1.137 or later, start a release from 1.132 to 1.136 once, preferably 1.132.3.
      Back up the database, since no downgrade is supported, not even by a patch.
    path_source: https://github.com/immich-app/immich/blob/main/docs/docs/install/upgrading.md

  # Going back: https://github.com/jellyfin/jellyfin.org/blob/master/docs/general/administration/backup-and-restore.md
  - name: Jellyfin
    images: [jellyfin/jellyfin, linuxserver/jellyfin]
    repository: https://github.com/jellyfin/jellyfin
    skipping: forbidden
    stops: ["10.10.7"]
    one_way: 2
    path_advice: >-
      Run 10.10.7 before 10.11. Stop the server and copy its data and configuration folders first,
      since the old version cannot use them once they are migrated.
    path_source: https://github.com/jellyfin/jellyfin.org/blob/master/blog/2025/10-19-jellyfin-release-10.11.0/index.mdx

  # Downtime and 23.7.0: https://github.com/getsentry/sentry-docs/blob/master/develop-docs/self-hosted/releases.mdx
  # The refusal: https://github.com/getsentry/self-hosted/issues/3816
  - name: Sentry
    images: [getsentry/sentry]
    repository: https://github.com/getsentry/self-hosted
    skipping: forbidden
    stops: ["9.1.2", "21.5.0", "21.6.3", "23.6.2", "23.11.0", "24.8.0", "25.5.1", "26.5.0", "26.7.0"]
    path_advice: Run the migrations of every hard stop in turn, and plan downtime for each. Avoid 23.7.0.
    path_source: https://github.com/getsentry/self-hosted/blob/master/hard-stop.json

  - name: NetBox
    images: [netbox-community/netbox]
    charts: [netbox]
    repository: https://github.com/netbox-community/netbox
    skipping: unsupported
    stops: ["2.11", "3.7"]
    path_advice: >-
      Minors may be skipped, but a new major can be entered only from the last minor of the one before,
      because each major consolidates the migrations. Take a backup first.
    path_source: https://github.com/netbox-community/netbox/blob/main/docs/installation/upgrading.md

  # Downgrades: qdrant-landing/content/documentation/faq/qdrant-fundamentals.md in https://github.com/qdrant/landing_page
  - name: Qdrant
    images: [qdrant/qdrant]
    charts: [qdrant]
    repository: https://github.com/qdrant/qdrant
    step: 2
    skipping: forbidden
    one_way: 3
    path_advice: >-
      Bring every node to the latest patch of each minor in turn, even if there is only one node.
      The storage is converted automatically and cannot be converted back.
    path_source: https://qdrant.tech/documentation/upgrades/

  # 1.25: https://docs.weaviate.io/deploy/migration/weaviate-1-25
  - name: Weaviate
    images: [semitechnologies/weaviate]
    charts: [weaviate]
    repository: https://github.com/weaviate/weaviate
    step: 2
    skipping: unsupported
    path_advice: >-
      Take a backup, then run the latest patch of each minor in turn. For 1.25, delete the StatefulSet,
      deploy chart 17.0.0 or later, and wait for the metadata to move to Raft.
    path_source: https://docs.weaviate.io/deploy/migration

  # From synapse/storage/schema/__init__.py at each tag: 1.106 to 1.157 demand schema 84, which 1.100 introduced.
  # So `one_way_at` is exact for those targets, and cautious for targets from 1.100 to 1.105.
  - name: Synapse
    images: [matrixdotorg/synapse, element-hq/synapse]
    repository: https://github.com/element-hq/synapse
    skipping: allowed
    one_way_at: ["1.100"]
    path_advice: >-
      Read the notes of every release on the way, and let background updates finish between upgrades.
      No release before 1.100 starts on a database that 1.106 or later has used.
    path_source: https://github.com/element-hq/synapse/blob/develop/docs/upgrade.md

  # The stops are the Extended Support Releases, from the v9 changelog, the release pages of 8.1.0 and 11.7.3, and
  # https://github.com/mattermost/docs/blob/master/source/product-overview/mattermost-server-releases.md
  # Going back: https://docs.mattermost.com/administration-guide/upgrade/downgrading-mattermost-server
  - name: Mattermost
    images: ['mattermost-(team|enterprise)-edition']
    charts: [mattermost-team-edition, mattermost-enterprise-edition]
    repository: https://github.com/mattermost/mattermost
    skipping: unsupported
    stops: ["8.1", "9.5", "9.11", "10.5", "10.11", "11.7"]
    path_advice: >-
      Stop at each Extended Support Release, or the old nodes of a cluster may break during the upgrade.
      To go back across a schema change, stop the server and downgrade the schema too.
    path_source: https://docs.mattermost.com/administration-guide/upgrade/prepare-to-upgrade-mattermost
