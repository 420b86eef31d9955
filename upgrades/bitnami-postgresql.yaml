# One fact for each default PostgreSQL major that an upgrade can leave, so a long jump warns once.
format_version: 1
project: bitnami-postgresql
match:
  charts: [postgresql]
  home: [bitnami]
facts:
  - from: ">=10.0.0 <11.0.0"
    to: ">=11.0.0"
    source: https://github.com/bitnami/charts/blob/main/bitnami/postgresql/README.md#to-1100
    why: >-
      PostgreSQL refuses to start on a data directory from an older major version. Chart 11 moves the default
      image from PostgreSQL 11 to 14.
    step:
      when: before
      severity: warning
      title: Back up the database, then pin image.tag to the major version that you run, or migrate the data.
      commands:
        - kubectl -n {namespace} get statefulsets -l app.kubernetes.io/name=postgresql -o wide

  - from: ">=11.0.0 <12.0.0"
    to: ">=12.0.0"
    source: https://github.com/bitnami/charts/blob/main/bitnami/postgresql/README.md#to-1200
    why: >-
      PostgreSQL refuses to start on a data directory from an older major version. Chart 12 moves the default
      image from PostgreSQL 14 to 15.
    step:
      when: before
      severity: warning
      title: Back up the database, then pin image.tag to the major version that you run, or migrate the data.
      commands:
        - kubectl -n {namespace} get statefulsets -l app.kubernetes.io/name=postgresql -o wide

  - from: ">=12.0.0 <13.0.0"
    to: ">=13.0.0"
    source: https://github.com/bitnami/charts/blob/main/bitnami/postgresql/README.md#to-1300
    why: >-
      PostgreSQL refuses to start on a data directory from an older major version. Chart 13 moves the default
      image from PostgreSQL 15 to 16.
    step:
      when: before
      severity: warning
      title: Back up the database, then pin image.tag to the major version that you run, or migrate the data.
      commands:
        - kubectl -n {namespace} get statefulsets -l app.kubernetes.io/name=postgresql -o wide

  - from: ">=13.0.0 <16.0.0"
    to: ">=16.0.0"
    source: https://github.com/bitnami/charts/blob/postgresql/16.0.0/bitnami/postgresql/Chart.yaml
    why: >-
      PostgreSQL refuses to start on a data directory from an older major version. Chart 16 moves the default
      image from PostgreSQL 16 to 17.
    step:
      when: before
      severity: warning
      title: Back up the database, then pin image.tag to the major version that you run, or migrate the data.
      commands:
        - kubectl -n {namespace} get statefulsets -l app.kubernetes.io/name=postgresql -o wide
