# SPDX-License-Identifier: GPL-2.0
# For "promtool test rules". A step of 60e9 a minute is 1 GB/s.
rule_files:
  - ../../tools/cqm/cqmtop.rules.yml

tests:
  - name: a hog is named once it has lasted, and only in the L3 where it has a neighbour
    interval: 1m
    input_series:
      - series: cqm_workload_memory_traffic_estimate_bytes_total{instance="n1",l3="0",id="/hog",workload="hog"}
        values: 0+180e9x20
      - series: cqm_workload_memory_traffic_estimate_bytes_total{instance="n1",l3="0",id="/web",workload="web"}
        values: 0+60e9x20
      - series: cqm_workload_memory_traffic_estimate_bytes_total{instance="n1",l3="0",id="/",workload="/"}
        values: 0x20
      - series: cqm_workload_memory_traffic_estimate_bytes_total{instance="n1",l3="1",id="/hog",workload="hog"}
        values: 0+180e9x20
      - series: cqm_workload_memory_traffic_estimate_bytes_total{instance="n1",l3="1",id="/web",workload="web"}
        values: 0x20
    alert_rule_test:
      - eval_time: 4m
        alertname: CqmNoisyNeighbour
      - eval_time: 10m
        alertname: CqmNoisyNeighbour
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, l3: "0", id: /hog, workload: hog}
            exp_annotations:
              summary: hog crowds its neighbours in L3 0 on n1, with 75% of the memory traffic

  - name: equal neighbours, and the largest on a quiet node, are not noisy
    interval: 1m
    input_series:
      - series: cqm_workload_memory_traffic_estimate_bytes_total{instance="busy",l3="0",id="/a",workload="a"}
        values: 0+180e9x20
      - series: cqm_workload_memory_traffic_estimate_bytes_total{instance="busy",l3="0",id="/b",workload="b"}
        values: 0+180e9x20
      - series: cqm_workload_memory_traffic_estimate_bytes_total{instance="quiet",l3="0",id="/a",workload="a"}
        values: 0+6e9x20
      - series: cqm_workload_memory_traffic_estimate_bytes_total{instance="quiet",l3="0",id="/b",workload="b"}
        values: 0+1e9x20
    alert_rule_test:
      - eval_time: 10m
        alertname: CqmNoisyNeighbour

  - name: a culprit is named, and not its victim, which has more traffic and outlasts the marks
    interval: 1m
    input_series:
      - series: cqm_workload_memory_traffic_estimate_bytes_total{instance="n1",l3="0",id="/pod",workload="pod"}
        values: 0+60e9x30
      - series: cqm_workload_memory_traffic_estimate_bytes_total{instance="n1",l3="0",id="/web",workload="web"}
        values: 0+180e9x30
      - series: cqm_workload_culprit{instance="n1",l3="0",id="/pod",workload="pod"}
        values: 1x10
      - series: cqm_workload_victim{instance="n1",l3="0",id="/web",workload="web",culprit="pod"}
        values: 1x10
    alert_rule_test:
      - eval_time: 10m
        alertname: CqmNoisyNeighbour
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, l3: "0", id: /pod, workload: pod}
            exp_annotations:
              summary: pod crowds its neighbours in L3 0 on n1, with 25% of the memory traffic
      - eval_time: 20m
        alertname: CqmNoisyNeighbour

  - name: failed reads, escaped threads, and a cqmtop that has died or hangs are reported
    interval: 1m
    input_series:
      - series: cqm_read_failed{instance="n1",l3="0",id="/a",cause="too-deep"}
        values: 1x20
      - series: cqm_read_failed{instance="n1",l3="1",id="/a",cause="too-deep"}
        values: 1x20
      - series: cqm_read_failed{instance="n1",l3="0",id="/b",cause="too-deep"}
        values: 1x20
      - series: cqm_read_failed{instance="n2",l3="0",id="/",cause="resctrl"}
        values: 1x20
      - series: cqm_workload_partly_confined{instance="n1",workload="pod",resctrl="gold"}
        values: 1x20
      - series: cqm_refresh_timestamp_seconds{instance="died"}
        values: 0 60 stale
      - series: up{instance="died"}
        values: 1x20
      - series: cqm_refresh_timestamp_seconds{instance="hangs"}
        values: 0x20
      - series: up{instance="hangs"}
        values: 1x20
      - series: cqm_refresh_timestamp_seconds{instance="well"}
        values: 0+60x20
      - series: up{instance="well"}
        values: 1x20
      - series: cqm_refresh_timestamp_seconds{instance="retired"}
        values: 0 60 stale
      - series: up{instance="retired"}
        values: 1 1 stale
    alert_rule_test:
      - eval_time: 16m
        alertname: CqmReadFailed
        exp_alerts:
          - exp_labels: {severity: info, instance: n1, cause: too-deep}
            exp_annotations:
              summary: "2 cgroups on n1 cannot be read: too-deep"
          - exp_labels: {severity: info, instance: n2, cause: resctrl}
            exp_annotations:
              summary: >-
                1 cgroups on n2 cannot be read: resctrl has the RMIDs. Unmount it, or see cqmtop(8)
                for how to have both
      - eval_time: 16m
        alertname: CqmtopStale
        exp_alerts:
          - exp_labels: {severity: warning, instance: died}
            exp_annotations:
              summary: cqmtop on died has stopped
          - exp_labels: {severity: warning, instance: hangs}
            exp_annotations:
              summary: cqmtop on hangs has stopped
      - eval_time: 16m
        alertname: CqmPartlyConfined
        exp_alerts:
          - exp_labels: {severity: info, instance: n1, workload: pod, resctrl: gold}
            exp_annotations:
              summary: pod on n1 has threads outside its resctrl group gold
