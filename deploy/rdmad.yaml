## rdmad reads this once, when it starts. A line with a single # is a setting that is turned off.
## After a change:  rdmad --config=/etc/rdmad/rdmad.yaml --check && systemctl restart rdmad
## Every key is described in /usr/share/doc/rdmad/docs/configuration.md.

listeners:
  ## Where clients look by default. Every user of this host may do anything here.
  - {address: 127.0.0.1:14791, plaintext: true}
  ## For members of the group rdmad, who can also read frames in shared memory.
  - address: unix:/run/rdmad/rdmad.sock
  ## For the daemons of other hosts. It needs `tls`.
  #- {address: "0.0.0.0:14792", role: peer}

## Relative paths start from this folder.
#tls: {ca_file: ca.crt, cert_file: rdmad.crt, key_file: rdmad.key}
## Names in callers' certificates.
#roles: {full: [admin], read_only: [dashboard], peer: ["*"]}

## Prometheus' /metrics. For other hosts to reach them, it takes `insecure: true` too.
#metrics: 127.0.0.1:14790
#log: {level: info, format: text}

## A worker is pinned to each CPU; by default to the last of each NUMA node.
#workers: {cpus: [0], spin: 50us}
#limits: {endpoint_count: 8192, reader_count: 256}

## These are made at every start.
#endpoints:
#  - name: cam
#    address: 127.0.0.2
#    slot_bytes: 8KiB
#    readers: [disk]
#    remote: {qpn: 0x42, psn: 0, gid: 127.0.0.3}
