// Plays a NIC with raw-packet queue pairs, which rxe lacks. It defines the functions of libibverbs
// and librdmacm, which the linker then prefers, so all of the data plane runs as it is.
#pragma once

#include <infiniband/verbs.h>

#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "dataplane/engines/verbs/flow_rule.h"

namespace rdmad::stand_in {

// The device "nic0", whose port 1 has 127.0.0.1. There is one at a time, with one queue pair.
struct Nic {
  Nic();
  // Fails the test if an object is left.
  ~Nic();

  // Returns false if no receive was posted. It consults no rule, so that strays can be tried.
  bool Deliver(std::span<const std::byte> frame, bool checksums_hold = true);
  void RaiseFatalEvent();

  // The rest is for the functions, and for a test that holds `mutex` or has no endpoint.

  // Notes a call. Returns true, with errno set, if it is the one to fail.
  bool Refuses(const std::string& call);
  void Adopt(const void* object, std::vector<const void*> parents);
  // Fails the test if `object` is unknown, or has a child.
  void Forget(const void* object, const std::string& call);
  void Complete(const ibv_wc& completion);
  void FlushReceives();

  bool steers_flows = true;
  bool infiniband = false;
  bool needs_send_queue = false;
  // With a counter that ticks once a microsecond, and stands at this.
  std::optional<uint64_t> ticks;
  // What each extended completion queue was asked to carry.
  std::vector<uint64_t> extended_queues;
  // What ibv_create_qp sets errno to, or 0.
  int raw_refusal = 0;
  // How many more calls that can fail are to succeed.
  std::optional<int> patience;
  std::string failed_call;

  std::recursive_mutex mutex;
  std::vector<std::string> calls;
  std::map<const void*, std::vector<const void*>> parents_of;
  std::map<const ibv_flow*, verbs::FlowRule> rules;
  ibv_qp* queue_pair = nullptr;
  uint32_t receive_depth = 0;
  std::span<std::byte> registered;
  std::deque<std::pair<uint64_t, ibv_sge>> receives;
  std::deque<ibv_wc> completions;
  bool armed = false;
};

Nic& TheNic();

}  // namespace rdmad::stand_in
