# SPDX-License-Identifier: GPL-2.0
# cqmtop on every node that has the label intel-cqm=true. It uses no Kubernetes API.
# Scrape it with honor_labels, as its series have the namespace and pod that they are about.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: cqmtop
  namespace: kube-system
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: cqmtop
  template:
    metadata:
      labels:
        app.kubernetes.io/name: cqmtop
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9723"
    spec:
      nodeSelector:
        intel-cqm: "true"
      tolerations:
        - operator: Exists
      automountServiceAccountToken: false
      # For the workloads' commands, and their threads' resctrl groups
      hostPID: true
      containers:
        - name: cqmtop
          # Build it from Containerfile, and put your registry here.
          image: localhost/cqmtop:latest
          imagePullPolicy: IfNotPresent
          args:
            - --listen=:9723
            - --delay=5
            - --host-root=/host
            - --record=/var/lib/cqmtop/history.json
          ports:
            - name: metrics
              containerPort: 9723
          readinessProbe:
            tcpSocket:
              port: metrics
          resources:
            requests:
              cpu: 10m
              memory: 64Mi
          securityContext:
            # Kubernetes has no other way to let a pod open the module's /dev/intel_cqm.
            # On a kernel with the patches, remove this line: the capabilities are enough.
            privileged: true
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              # SYS_ADMIN is for Debian's kernel.perf_event_paranoid of 3: at 2 or less, it can go.
              add: [PERFMON, SYS_ADMIN, DAC_READ_SEARCH]
          volumeMounts:
            # The host's cgroups and resctrl, also if that is mounted later
            - {name: sys-fs, mountPath: /host/sys/fs, readOnly: true,
               mountPropagation: HostToContainer}
            # Only the names in these two are read.
            - {name: pods, mountPath: /host/var/log/pods, readOnly: true}
            - {name: containers, mountPath: /host/var/log/containers, readOnly: true}
            - {name: history, mountPath: /var/lib/cqmtop}
      volumes:
        - {name: sys-fs, hostPath: {path: /sys/fs}}
        - {name: pods, hostPath: {path: /var/log/pods}}
        - {name: containers, hostPath: {path: /var/log/containers}}
        - {name: history, hostPath: {path: /var/lib/cqmtop, type: DirectoryOrCreate}}
