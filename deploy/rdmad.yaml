## A line with a single # is a setting that is turned off.
## After a change to `endpoints` or to the certificates:  rdmactl reload
## After any other:  rdmad --config=/etc/rdmad/rdmad.yaml --check && systemctl restart rdmad
## Every key is described in /usr/share/doc/rdmad/docs/configuration.md.

## The next daemon of this name brings back the endpoints that have a named reader. By default it is
## made from the first listener's address.
#name: rdmad

listeners:
  ## Where clients look by default. It is for root, the group rdmad, and the `users` below.
  - {address: 127.0.0.1:14791, plaintext: true}
  ## For root and the group rdmad.
  - address: unix:/run/rdmad/rdmad.sock
  ## For the daemons of other hosts. It needs `tls`.
  #- {address: "0.0.0.0:14792", role: peer}

## Other users and groups of this host.
#users: {full: [root, "@adm"], read_only: ["*"]}

## Relative paths start from this folder.
#tls: {ca_file: ca.crt, cert_file: rdmad.crt, key_file: rdmad.key}
## Names in callers' certificates.
#roles: {full: [admin], read_only: [dashboard], peer: ["*"]}

## Prometheus' /metrics. For other hosts to reach them, it takes `insecure: true` too.
#metrics: 127.0.0.1:14790
#log: {level: info, format: text}

## A worker is pinned to each CPU; by default to the last of each NUMA node.
#workers: {cpus: [0], spin: 50us, priority: 10}
#limits: {endpoint_count: 8192, reader_count: 256}

## These are there after every start.
#endpoints:
#  - name: cam
#    address: 127.0.0.2
#    slot_bytes: 8KiB
#    readers: [disk]
#    remote: {qpn: 0x42, psn: 0, gid: 127.0.0.3}
