# Builds rdmad where tools/setup cannot: see docs/deployment.md.
name: rdmad
channels: [conda-forge, nodefaults]
dependencies:
  - bazel=7
  - openjdk=21
  - binutils
  - cxx-compiler
  - pkg-config
  - blosc
  - cli11
  - gmock
  - gtest
  - hdf5=1.14
  - isa-l
  - libabseil
  - libgrpc>=1.78
  - libmicrohttpd
  - libnl
  - libnuma
  - libpcap
  - libprotobuf
  - nlohmann_json
  - openssl
  - prometheus-cpp
  - rdma-core
  - spdlog
  - yaml-cpp
  - zlib
  # For the Python package.
  - python
  - pip
  - grpcio
  - h5py
  - hdf5plugin
  - numpy
  - protobuf
  - setuptools
