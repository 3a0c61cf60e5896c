# Dask workers on the daemons' nodes, which read frames in place. Put in an image of your own, with
# `distributed` and rdmad's wheel, and your scheduler's address. Then, with no target:
#
#   rdmad.dask.map_frames(dask_client, function, "cam", group="analysis", copy=False)
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: dask-workers
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: dask-worker}
  template:
    metadata:
      labels: {app.kubernetes.io/name: dask-worker}
    spec:
      # As the chart's.
      nodeSelector: {}
      automountServiceAccountToken: false
      containers:
        - name: workers
          image: localhost/analysis:1
          command: [dask, worker, "tcp://dask-scheduler:8786", --nworkers=4, --nthreads=1]
          env:
            - {name: RDMAD_SERVER, value: "unix:/dev/shm/rdmad/rdmad.sock"}
          securityContext:
            runAsUser: 1000
            # The chart's groupId.
            runAsGroup: 14791
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            # At the same path as in the daemon's pod.
            - {name: shared, mountPath: /dev/shm/rdmad, readOnly: true}
      volumes:
        - name: shared
          hostPath: {path: /dev/shm/rdmad, type: DirectoryOrCreate}
