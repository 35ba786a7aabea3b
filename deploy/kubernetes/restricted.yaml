# pyprof as the application's parent, which takes no privilege. See docs/kubernetes.md.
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
      containers:
        - name: app
          image: APPLICATION_IMAGE
          command: [/opt/pyprof/pyprof, agent, --]
          # The application's whole command: `command` replaces its image's ENTRYPOINT and CMD.
          args: [gunicorn, "shop:app"]
          env:
            - name: PYPROF_PYROSCOPE
              value: http://pyroscope.monitoring:4040
            - name: PYPROF_SPOOL_DIR
              value: /var/spool/pyprof
            - name: PYPROF_SERVICE
              valueFrom: {fieldRef: {fieldPath: "metadata.labels['app.kubernetes.io/name']"}}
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
            requests: {cpu: "1", memory: 512Mi}
            limits: {memory: 512Mi}
          securityContext:
            runAsUser: 1000
            runAsGroup: 1000
            runAsNonRoot: true
            capabilities: {drop: [ALL]}
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: pyprof, mountPath: /opt/pyprof, readOnly: true}
            - {name: pyprof-spool, mountPath: /var/spool/pyprof}
      volumes:
        # Needs Kubernetes 1.35. Before that, copy the binary into the application's image.
        - {name: pyprof, image: {reference: PYPROF_IMAGE}}
        - {name: pyprof-spool, emptyDir: {}}
