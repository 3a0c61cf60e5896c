image:
  # Where you have pushed the image of tools/package. The default is its name once it is imported
  # on a node.
  repository: localhost/rdmad
  # By default the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  # Like [{name: registry}].
  pullSecrets: []

# What the RDMA device plugin offers. With "" there is no device, and the soft engine does the work.
rdmaResource: rdma/hca_shared_devices_a

# A folder of the node, on tmpfs. It has the slots and the API's socket, and outlives the pod.
sharedFolder: /dev/shm/rdmad
# Pods that run with this group ID may use both.
groupId: 14791

# The API in plain text, for root and that group on the node itself. 0 for none.
loopbackPort: 14791

tls:
  # A Secret with ca.crt, tls.crt and tls.key. Only with one can other nodes reach the daemon.
  secretName: ""
  port: 14792
  # The most that a caller there may do: full, read_only or peer. See `roles` in `config` too.
  role: peer

metrics:
  # They show names and counts, with no authentication, to whoever can reach the node.
  enabled: false
  port: 14790
  # A PodMonitor and the alert rules for the Prometheus Operator, in place of annotations.
  operator: false
  # For those two, so that your Prometheus selects them.
  labels: {}

# The rest of rdmad.yaml, like `endpoints`, `workers` and `roles`.
config: {}

# IPC_LOCK is always there. NET_RAW is for UDP capture by the NIC, and SYS_NICE for workers.priority.
capabilities: []
# The slots count as the pod's memory.
resources: {}
nodeSelector: {}
tolerations: []
priorityClassName: ""
