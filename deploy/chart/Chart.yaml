apiVersion: v2
name: rdmad
description: One rdmad on each node that takes RDMA or detector traffic
version: 1.0.0
appVersion: 1.0.0
