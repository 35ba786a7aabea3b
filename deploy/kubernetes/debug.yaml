# For `kubectl debug --custom`, not for `kubectl apply`. See docs/kubernetes.md.
securityContext:
  # Kubernetes gives added capabilities only to uid 0, whatever user the pod asks for.
  runAsUser: 0
  runAsNonRoot: false
  capabilities: {drop: [ALL], add: [SYS_PTRACE, DAC_OVERRIDE]}
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  seccompProfile: {type: RuntimeDefault}
