# Alerts for a fleet of applications. Have Prometheus scrape /rdma/metrics/ on each driver's UI port,
# and name this file under rule_files. docs/monitoring.md describes the series.
groups:
  - name: rdma-shuffle
    rules:
      - alert: RdmaShuffleLinkFailing
        expr: increase(rdma_shuffle_fallbacks_total{cause=~"unreachable|readFailed|slow"}[10m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.application_name }} takes the fallback: {{ $labels.cause }}'
          description: The application's tab names the peers. Run the doctor on the cluster.

      - alert: RdmaShuffleNoTransport
        expr: rdma_shuffle_executors_without_transport > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.application_name }} has executors that cannot use RDMA'
          description: The application's tab gives each one's reason and its remedy.

      - alert: RdmaShuffleMostlyStaged
        expr: >-
          increase(rdma_shuffle_bytes_staged_total[30m]) > increase(rdma_shuffle_bytes_direct_total[30m])
          and increase(rdma_shuffle_bytes_staged_total[30m]) > 2 ^ 30
        for: 15m
        labels: {severity: info}
        annotations:
          summary: '{{ $labels.application_name }} stages most of its shuffle bytes'
          description: The application's tab names the settings that let them go direct.

      - alert: RdmaShuffleDamagedBlocks
        expr: increase(rdma_shuffle_checksum_mismatches_total[10m]) > 0
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.application_name }} has read blocks that differ from their checksums'
          description: The executors' logs name the owners. Check their disks and their memory.

      - alert: RdmaShuffleDefect
        expr: increase(rdma_shuffle_unexpected_errors_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: 'The plugin has logged an unexpected error in {{ $labels.application_name }}'
          description: Report it with the executor's stack trace.

      - alert: RdmaShuffleServiceRefusing
        expr: increase(rdma_shuffle_service_refusals_total[10m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: 'The host service on {{ $labels.instance }} keeps refusing executors'
          description: Its log gives the reason. Run the doctor on that host as the executors' user.
