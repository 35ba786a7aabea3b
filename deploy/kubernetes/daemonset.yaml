# One pyprof on each node, for all of its Python containers. See docs/kubernetes.md.
apiVersion: v1
kind: Namespace
metadata:
  name: pyprof
  labels: {pod-security.kubernetes.io/enforce: privileged}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: pyprof
  namespace: pyprof
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: pyprof}
  template:
    metadata:
      labels: {app.kubernetes.io/name: pyprof}
    spec:
      hostPID: true
      automountServiceAccountToken: false
      nodeSelector: {kubernetes.io/os: linux}
      tolerations:
        - operator: Exists
      containers:
        - name: pyprof
          image: PYPROF_IMAGE
          args: [agent]
          env:
            # With no PYPROF_SERVICE, each container's service is NAMESPACE.WORKLOAD.CONTAINER.
            - name: PYPROF_PYROSCOPE
              value: http://pyroscope.monitoring:4040
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
            - name: PYPROF_LABEL
              value: node=$(NODE_NAME)
          resources:
            # The request is a scheduling weight, which keeps samples on time.
            requests: {cpu: 100m, memory: 64Mi}
            limits: {memory: 512Mi}
          securityContext:
            # Kubernetes gives added capabilities only to uid 0.
            runAsUser: 0
            capabilities: {drop: [ALL], add: [SYS_PTRACE, DAC_OVERRIDE]}
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: spool, mountPath: /var/tmp}
      volumes:
        - {name: spool, emptyDir: {}}
