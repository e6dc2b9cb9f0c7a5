# SPDX-License-Identifier: GPL-2.0
# For "promtool test rules". A step of 60e9 a minute is 1 GB/s.
rule_files:
  - ../../tools/cqm/cqmtop.rules.yml

tests:
  - name: a hog is named once it has lasted, and only in the L3 where it has a neighbour
    interval: 1m
    input_series:
      - series: cqm_memory_own_traffic_estimate_bytes_total{instance="n1",l3="0",id="/hog"}
        values: 0+180e9x20
      - series: cqm_memory_own_traffic_estimate_bytes_total{instance="n1",l3="0",id="/web"}
        values: 0+60e9x20
      - series: cqm_memory_own_traffic_estimate_bytes_total{instance="n1",l3="0",id="/"}
        values: 0x20
      - series: cqm_memory_own_traffic_estimate_bytes_total{instance="n1",l3="1",id="/hog"}
        values: 0+180e9x20
      - series: cqm_memory_own_traffic_estimate_bytes_total{instance="n1",l3="1",id="/web"}
        values: 0x20
    alert_rule_test:
      - eval_time: 4m
        alertname: CqmNoisyNeighbour
      - eval_time: 10m
        alertname: CqmNoisyNeighbour
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, l3: "0", id: /hog}
            exp_annotations:
              summary: /hog makes 75% of the memory traffic of L3 0 on n1

  - name: equal neighbours, and the largest on a quiet node, are not noisy
    interval: 1m
    input_series:
      - series: cqm_memory_own_traffic_estimate_bytes_total{instance="busy",l3="0",id="/a"}
        values: 0+180e9x20
      - series: cqm_memory_own_traffic_estimate_bytes_total{instance="busy",l3="0",id="/b"}
        values: 0+180e9x20
      - series: cqm_memory_own_traffic_estimate_bytes_total{instance="quiet",l3="0",id="/a"}
        values: 0+6e9x20
      - series: cqm_memory_own_traffic_estimate_bytes_total{instance="quiet",l3="0",id="/b"}
        values: 0+1e9x20
    alert_rule_test:
      - eval_time: 10m
        alertname: CqmNoisyNeighbour

  - name: failed reads and a stale file are reported
    interval: 1m
    input_series:
      - series: cqm_read_failed{instance="n1",l3="0",id="/a",cause="too-deep"}
        values: 1x20
      - series: cqm_read_failed{instance="n1",l3="1",id="/a",cause="too-deep"}
        values: 1x20
      - series: cqm_read_failed{instance="n1",l3="0",id="/b",cause="too-deep"}
        values: 1x20
      - series: node_textfile_mtime_seconds{instance="n1",file="/var/lib/cqmtop.prom"}
        values: 0x20
      - series: node_textfile_mtime_seconds{instance="n1",file="/var/lib/apt.prom"}
        values: 0x20
      - series: node_textfile_mtime_seconds{instance="n2",file="/var/lib/cqmtop.prom"}
        values: 0+60x20
    alert_rule_test:
      - eval_time: 16m
        alertname: CqmReadFailed
        exp_alerts:
          - exp_labels: {severity: info, instance: n1, cause: too-deep}
            exp_annotations:
              summary: "2 cgroups on n1 cannot be read: too-deep"
      - eval_time: 16m
        alertname: CqmtopStale
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, file: /var/lib/cqmtop.prom}
            exp_annotations:
              summary: cqmtop on n1 has stopped writing, and its figures are old
