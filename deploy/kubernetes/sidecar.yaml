# An application with pyprof as a native sidecar. See docs/kubernetes.md.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: shop}
  template:
    metadata:
      labels: {app.kubernetes.io/name: shop, app.kubernetes.io/version: "1.0"}
    spec:
      shareProcessNamespace: true
      containers:
        - name: app
          image: APPLICATION_IMAGE
          resources:
            requests: {cpu: "1", memory: 512Mi}
          securityContext: {runAsUser: 1000, runAsGroup: 1000}
      initContainers:
        - name: pyprof
          image: PYPROF_IMAGE
          restartPolicy: Always
          args: [agent]
          env:
            - name: PYPROF_PYROSCOPE
              value: http://pyroscope.monitoring:4040
            # With no PYPROF_SERVICE, each container's service is NAMESPACE.WORKLOAD.CONTAINER.
            - name: PYPROF_SERVICE_VERSION
              valueFrom: {fieldRef: {fieldPath: "metadata.labels['app.kubernetes.io/version']"}}
            - name: POD_NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
            - name: PYPROF_LABEL
              value: namespace=$(POD_NAMESPACE),pod=$(POD_NAME),node=$(NODE_NAME)
          resources:
            # The request is a scheduling weight, which keeps samples on time.
            requests: {cpu: 100m, memory: 32Mi}
            limits: {memory: 128Mi}
          securityContext:
            # Kubernetes gives added capabilities only to uid 0.
            runAsUser: 0
            runAsNonRoot: false
            capabilities: {drop: [ALL], add: [SYS_PTRACE, DAC_OVERRIDE]}
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: pyprof-spool, mountPath: /var/tmp}
      volumes:
        - {name: pyprof-spool, emptyDir: {}}
