# SPDX-License-Identifier: GPL-2.0
# Prometheus rules for the series of cqmtop. List this file under rule_files.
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

      - record: workload_l3:cqm_workload_memory_traffic_bytes:rate2m
        expr: rate(cqm_workload_memory_traffic_estimate_bytes_total[2m])

      - record: workload_l3:cqm_workload_memory_traffic_bytes:share2m
        expr: |
          workload_l3:cqm_workload_memory_traffic_bytes:rate2m
            / on (job, instance, l3) group_left
          sum by (job, instance, l3) (workload_l3:cqm_workload_memory_traffic_bytes:rate2m)

      # A workload that has a victim. In an L3 where none has: one that makes most of the
      # traffic, and a lot of it, while another is at work there. A victim makes traffic too,
      # and is never named. Set the 1e9 bytes a second to what hurts on your machines.
      - alert: CqmNoisyNeighbour
        expr: |
          (
            workload_l3:cqm_workload_memory_traffic_bytes:share2m
              and on (job, instance, l3, id) max_over_time(cqm_workload_culprit[1m])
            or
            workload_l3:cqm_workload_memory_traffic_bytes:share2m > 0.5
              and workload_l3:cqm_workload_memory_traffic_bytes:rate2m > 1e9
              and on (job, instance, l3) count by (job, instance, l3)
                (workload_l3:cqm_workload_memory_traffic_bytes:rate2m > 1e6) > 1
              unless on (job, instance, l3) max_over_time(cqm_workload_culprit[1m])
          )
          unless on (job, instance, l3, id) max_over_time(cqm_workload_victim[15m])
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.workload }} crowds its neighbours in L3 {{ $labels.l3 }} on
            {{ $labels.instance }}, with {{ $value | humanizePercentage }} of the memory traffic

      - alert: CqmPartlyConfined
        expr: cqm_workload_partly_confined
        for: 5m
        labels:
          severity: info
        annotations:
          summary: >-
            {{ $labels.workload }} on {{ $labels.instance }} has threads outside its resctrl
            group {{ $labels.resctrl }}

      - alert: CqmReadFailed
        expr: count without (id, l3) (max without (l3) (cqm_read_failed)) > 0
        for: 15m
        labels:
          severity: info
        annotations:
          summary: >-
            {{ $value }} cgroups on {{ $labels.instance }} cannot be read: {{ $labels.cause }}
            {{- if eq $labels.cause "resctrl" }} has the RMIDs. Unmount it, or see cqmtop(8) for
            how to have both{{ end }}

      # The series goes when cqmtop dies, so look back. A target that is gone has no "up".
      - alert: CqmtopStale
        expr: |
          time() - max by (job, instance) (max_over_time(cqm_refresh_timestamp_seconds[1d])) > 300
            and on (job, instance) up
        labels:
          severity: warning
        annotations:
          summary: cqmtop on {{ $labels.instance }} has stopped
