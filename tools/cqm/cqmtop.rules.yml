# SPDX-License-Identifier: GPL-2.0
# Prometheus rules for the series of "cqmtop --prometheus". List this file under rule_files.
groups:
  - name: cqmtop
    rules:
      # Own traffic leaves out the children's, so a culprit's parents are not blamed.
      # The estimate is the same number while RMIDs suffice, and has no gaps when they do not.
      - record: id_l3:cqm_memory_own_traffic_bytes:rate2m
        expr: rate(cqm_memory_own_traffic_estimate_bytes_total[2m])

      - record: id_l3:cqm_memory_own_traffic_bytes:share2m
        expr: |
          id_l3:cqm_memory_own_traffic_bytes:rate2m
            / ignoring (id) group_left
          sum without (id) (id_l3:cqm_memory_own_traffic_bytes:rate2m)

      # Most of an L3's traffic, a lot of it, and another cgroup at work in that L3.
      # Set the 1e9 bytes a second to what hurts on your machines.
      - alert: CqmNoisyNeighbour
        expr: |
          id_l3:cqm_memory_own_traffic_bytes:share2m > 0.5
            and id_l3:cqm_memory_own_traffic_bytes:rate2m > 1e9
            and ignoring (id)
          count without (id) (id_l3:cqm_memory_own_traffic_bytes:rate2m > 1e6) > 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.id }} makes {{ $value | humanizePercentage }} of the memory traffic
            of L3 {{ $labels.l3 }} on {{ $labels.instance }}

      - alert: CqmReadFailed
        expr: count without (id, l3) (max without (l3) (cqm_read_failed)) > 0
        for: 15m
        labels:
          severity: info
        annotations:
          summary: >-
            {{ $value }} cgroups on {{ $labels.instance }} cannot be read: {{ $labels.cause }}

      - alert: CqmtopStale
        expr: time() - node_textfile_mtime_seconds{file=~"(.*/)?cqmtop.prom"} > 300
        labels:
          severity: warning
        annotations:
          summary: cqmtop on {{ $labels.instance }} has stopped writing, and its figures are old
