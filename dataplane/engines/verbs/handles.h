// Owning handles for verbs objects. Declare them in the order of creation, so that each is
// destroyed before what it was made from.
#pragma once

#include <infiniband/verbs.h>

#include <memory>

namespace rdmad::verbs {

// Destruction fails only while a child object lives, which member order rules out, or once the
// device is gone, when the kernel has already freed the object. So the result is not needed.
template <auto kDestroy>
struct Deleter {
  template <typename T>
  void operator()(T* object) const {
    kDestroy(object);
  }
};

using DeviceListHandle = std::unique_ptr<ibv_device*[], Deleter<ibv_free_device_list>>;
using ContextHandle = std::unique_ptr<ibv_context, Deleter<ibv_close_device>>;
using DomainHandle = std::unique_ptr<ibv_pd, Deleter<ibv_dealloc_pd>>;
using MemoryRegionHandle = std::unique_ptr<ibv_mr, Deleter<ibv_dereg_mr>>;
using ChannelHandle = std::unique_ptr<ibv_comp_channel, Deleter<ibv_destroy_comp_channel>>;
using CompletionQueueHandle = std::unique_ptr<ibv_cq, Deleter<ibv_destroy_cq>>;
using QueuePairHandle = std::unique_ptr<ibv_qp, Deleter<ibv_destroy_qp>>;
// libibverbs has this one inline and static, so a template cannot name it in a header.
inline int DestroyFlow(ibv_flow* flow) { return ibv_destroy_flow(flow); }
using FlowHandle = std::unique_ptr<ibv_flow, Deleter<DestroyFlow>>;

}  // namespace rdmad::verbs
