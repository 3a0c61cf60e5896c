# Runs in the guest before the user's command: makes rxe0 on a link that leads nowhere.
# shellcheck shell=bash
set -e
ip link set lo up
ip link add roce0 mtu 9000 type dummy
ip address add 192.0.2.1/24 dev roce0
ip address add 2001:db8::1/64 dev roce0 nodad
ip link set roce0 up
rdma link add rxe0 type rxe netdev roce0
# udev would do this on a real host.
chmod a+rw /dev/infiniband/*
export RDMAD_GUEST=1 RDMAD_TEST_IPV6=2001:db8::1,2001:db8::1
