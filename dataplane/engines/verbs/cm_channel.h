// librdmacm's objects as owning handles, and its events as values.
#pragma once

#include <rdma/rdma_cma.h>

#include <optional>
#include <vector>

#include "base/address.h"
#include "dataplane/engines/verbs/handles.h"

namespace rdmad::verbs {

// Disconnects, or turns a request down.
void DestroyCmId(rdma_cm_id* id);
using CmIdHandle = std::unique_ptr<rdma_cm_id, Deleter<DestroyCmId>>;

// Already acknowledged, so its ID can be destroyed.
struct CmEvent {
  rdma_cm_event_type type{};
  int status = 0;
  // Of a connect request, a new one that the reader now owns.
  rdma_cm_id* id = nullptr;
  // These three are of a request or reply.
  uint8_t responder_resources = 0;
  uint8_t initiator_depth = 0;
  std::vector<std::byte> private_data;
};

// Its IDs are destroyed before it.
class CmChannel {
 public:
  static absl::StatusOr<CmChannel> Open();

  int fd() const { return handle_->fd; }
  absl::StatusOr<CmIdHandle> CreateId() const;
  // Nothing if no event is waiting.
  absl::StatusOr<std::optional<CmEvent>> Read() const;

 private:
  using Handle = std::unique_ptr<rdma_event_channel, Deleter<rdma_destroy_event_channel>>;

  explicit CmChannel(Handle handle) : handle_(std::move(handle)) {}

  Handle handle_;
};

// What the two sides have agreed on, as of a request or reply.
struct CmTerms {
  Address remote;
  Psn own_psn;
};

absl::StatusOr<CmTerms> TermsOf(const CmEvent& event);

// The GID that `id` has been bound or routed to.
Gid LocalGidOf(const rdma_cm_id& id);
Gid RemoteGidOf(const rdma_cm_id& id);

// What an event means that ends a connection, or the attempt at one.
absl::Status ExplainEnd(const CmEvent& event);

}  // namespace rdmad::verbs
