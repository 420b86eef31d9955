format_version: 1
project: prometheus
match:
  charts: [prometheus]
  home: [prometheus-community, quay.io/prometheus]
facts:
  - from: ">=15.0.0 <16.0.0"
    to: ">=16.0.0 <19.0.0"
    source: https://github.com/prometheus-community/helm-charts/blob/main/charts/prometheus/README.md#to-160
    why: >-
      Prometheus collects nothing during this upgrade, because the notes for chart 16 ask for the server to be
      stopped first. Argo CD's self-heal would start it again too early.
    step:
      when: before
      severity: note
      title: Turn off self-heal, and scale the Prometheus server to zero until the sync.
      commands:
        - kubectl -n {namespace} get deployments -l app=prometheus,component=server

  - from: ">=16.0.0 <17.0.0"
    to: ">=17.0.0 <19.0.0"
    source: https://github.com/prometheus-community/helm-charts/blob/main/charts/prometheus/README.md#to-170
    why: >-
      Prometheus collects nothing during this upgrade, because the notes for chart 17 ask for the server to be
      stopped first. Argo CD's self-heal would start it again too early.
    step:
      when: before
      severity: note
      title: Turn off self-heal, and scale the Prometheus server to zero until the sync.
      commands:
        - kubectl -n {namespace} get deployments -l app=prometheus,component=server

  - from: ">=17.0.0 <18.0.0"
    to: ">=18.0.0 <19.0.0"
    source: https://github.com/prometheus-community/helm-charts/blob/main/charts/prometheus/README.md#to-180
    why: >-
      Prometheus collects nothing during this upgrade, because the notes for chart 18 ask for the server to be
      stopped first. Argo CD's self-heal would start it again too early.
    step:
      when: before
      severity: note
      title: Turn off self-heal, and scale the Prometheus server to zero until the sync.
      commands:
        - kubectl -n {namespace} get deployments -l app=prometheus,component=server

  - from: "<26.0.0"
    to: ">=26.0.0"
    source: https://github.com/prometheus/prometheus/blob/main/docs/migration.md
    why: >-
      Chart 26 brings Prometheus 3, which fails scrapes that lack a valid `Content-Type` and stores `le="1"` as
      `le="1.0"`. Its data cannot be read after a rollback to anything older than Prometheus 2.55.
    step:
      when: before
      severity: note
      title: Set fallback_scrape_protocol where targets need it, and fix queries on whole-number le or quantile labels.
