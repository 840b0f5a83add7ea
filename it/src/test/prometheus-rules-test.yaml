# For promtool. One application only scales down, and the other has every fault.
rule_files: [../../../conf/prometheus-rules.yaml]
tests:
  - interval: 1m
    input_series:
      - series: 'rdma_shuffle_fallbacks_total{application_name="elastic",cause="ownerEnded"}'
        values: 0+1000x60
      - series: 'rdma_shuffle_fallbacks_total{application_name="elastic",cause="unreachable"}'
        values: 0x60
      - series: 'rdma_shuffle_bytes_staged_total{application_name="elastic"}'
        values: 0+1000000000x60
      - series: 'rdma_shuffle_bytes_direct_total{application_name="elastic"}'
        values: 0+2000000000x60
      - series: 'rdma_shuffle_executors_without_transport{application_name="elastic"}'
        values: 0x39 1 0x20
      - series: 'rdma_shuffle_fallbacks_total{application_name="broken",cause="unreachable"}'
        values: 0+1x60
      - series: 'rdma_shuffle_executors_without_transport{application_name="broken"}'
        values: 1x60
      - series: 'rdma_shuffle_bytes_staged_total{application_name="broken"}'
        values: 0+1000000000x60
      - series: 'rdma_shuffle_bytes_direct_total{application_name="broken"}'
        values: 0x60
      - series: 'rdma_shuffle_checksum_mismatches_total{application_name="broken"}'
        values: 0x35 1x25
      - series: 'rdma_shuffle_unexpected_errors_total{application_name="broken"}'
        values: 0x35 1x25
      - series: 'rdma_shuffle_service_refusals_total{application_name="broken"}'
        values: 0+1x60
    promql_expr_test:
      - expr: count by (application_name, alertname) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - {labels: '{application_name="broken",alertname="RdmaShuffleLinkFailing"}', value: 1}
          - {labels: '{application_name="broken",alertname="RdmaShuffleNoTransport"}', value: 1}
          - {labels: '{application_name="broken",alertname="RdmaShuffleMostlyStaged"}', value: 1}
          - {labels: '{application_name="broken",alertname="RdmaShuffleDamagedBlocks"}', value: 1}
          - {labels: '{application_name="broken",alertname="RdmaShuffleDefect"}', value: 1}
          - {labels: '{application_name="broken",alertname="RdmaShuffleServiceRefusing"}', value: 1}
