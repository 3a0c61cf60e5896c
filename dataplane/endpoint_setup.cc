// How an Endpoint is put together. Whatever step fails, the members built so far free themselves.
#include "absl/strings/str_format.h"
#include "dataplane/base/status.h"
#include "dataplane/endpoint.h"
#include "dataplane/engine/timer_codes.h"
#include "dataplane/placement.h"

namespace rdmad {
namespace {

// As many slots as fit, unless the caller has said how many.
EndpointConfig FitTo(std::span<std::byte> own, EndpointConfig config) {
  if (own.empty() || config.slot_count || config.slot_bytes == 0 ||
      config.slot_bytes > config.kMaxSlotBytes) {
    return config;
  }
  const SlotLayout layout{.slot_bytes = static_cast<uint32_t>(config.slot_bytes)};
  config.slot_count = std::clamp<uint64_t>(own.size() / layout.stride(), 2, config.kMaxSlotCount);
  return config;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Endpoint>> Endpoint::Create(DevicePool& pool, const Memory& memory,
                                                           const EndpointConfig& config,
                                                           EndpointCallbacks callbacks) {
  std::unique_ptr<Endpoint> endpoint(new Endpoint());
  RDMAD_ASSIGN_OR_RETURN(endpoint->config_, Normalize(FitTo(memory.own, config)));
  RDMAD_RETURN_IF_ERROR(endpoint->Build(pool, memory, std::move(callbacks.frames)));
  // Only now, so that nobody hears of an endpoint that never came to be.
  endpoint->Change([&](EndpointStatus&) { endpoint->on_change_ = std::move(callbacks.on_change); });
  return endpoint;
}

absl::Status Endpoint::Build(DevicePool& pool, const Memory& memory, FrameCallbacks callbacks) {
  RDMAD_ASSIGN_OR_RETURN(Placement placement, ChoosePlacement(config_));
  RDMAD_ASSIGN_OR_RETURN(lease_, pool.Acquire(placement, config_.worker));
  RDMAD_ASSIGN_OR_RETURN(domain_, lease_->device().CreateDomain());
  RDMAD_RETURN_IF_ERROR(BuildSlots(memory, std::move(callbacks)));
  RDMAD_RETURN_IF_ERROR(BuildQueuePair(placement.port));
  DescribeSelf(placement);
  const std::lock_guard lock(control_mutex_);
  return EnterInit();
}

absl::StatusOr<Mapping> Endpoint::MapSlots(const Memory& memory, const SlotLayout& layout) {
  if (!memory.own.empty()) {
    if (memory.own.size() >= layout.total_bytes()) {
      return Mapping::Borrowed(memory.own.first(layout.total_bytes()));
    }
    return absl::InvalidArgumentError(absl::StrFormat(
        "the memory given has %d bytes, but %d slots, %d bytes apart, need %d; give more, or use "
        "fewer or smaller slots",
        memory.own.size(), layout.slot_count, layout.stride(), layout.total_bytes()));
  }
  if (memory.folder == nullptr) return Mapping::Anonymous(layout.total_bytes());
  RDMAD_ASSIGN_OR_RETURN(auto shared,
                         memory.folder->Allocate(layout.total_bytes() + sizeof(SlotsTrailer)));
  slots_file_ = std::move(shared.file);
  return std::move(shared.mapping);
}

absl::Status Endpoint::BuildSlots(const Memory& memory, FrameCallbacks callbacks) {
  const SlotLayout layout{.slot_bytes = static_cast<uint32_t>(config_.slot_bytes),
                          .slot_count = static_cast<uint32_t>(*config_.slot_count)};
  RDMAD_ASSIGN_OR_RETURN(Mapping mapping, MapSlots(memory, layout));
  status_.id = NextGeneration();
  readers_ = std::make_shared<ReaderLedger>(
      std::make_unique<FrameLog>(std::move(mapping), layout, status_.id),
      ReaderLedger::Hooks{.wake_readers = callbacks.wake_readers, .resume_receiving = [this] {
                            lease_->worker().Post([this] { queues_->Resume(); });
                          }});
  for (const std::string& name : config_.readers) readers_->Declare(name);
  FrameLog& log = readers_->log();
  RDMAD_ASSIGN_OR_RETURN(slots_registration_, domain_->Register(log.slots()));
  receives_ = std::make_unique<ReceiveQueue>(log, slots_registration_->lkey(),
                                             *config_.receive_depth, std::move(callbacks));
  return absl::OkStatus();
}

absl::Status Endpoint::BuildQueuePair(const LocalPort& port) {
  QueuePairConfig wanted{
      .port = port,
      .receive_depth = *config_.receive_depth,
      .send_depth = config_.send_depth,
      .retries = {.rnr_timer_code = RnrTimerCode(config_.rnr_timer),
                  .ack_timeout_code = AckTimeoutCode(config_.ack_timeout),
                  .retry_count = static_cast<uint8_t>(config_.retry_count),
                  .rnr_retry_count = static_cast<uint8_t>(config_.rnr_retry_count)},
      .on_failure = [this](absl::Status error) {
        RecordFailure(std::move(error), true).IgnoreError();
      }};
  RDMAD_ASSIGN_OR_RETURN(queue_pair_,
                         lease_->source().CreateQueuePair(*domain_, std::move(wanted)));
  queues_ = std::make_unique<EndpointQueues>(lease_->worker(), *queue_pair_, config_, *receives_,
                                             [this](absl::Status error, bool is_cause) {
                                               return RecordFailure(std::move(error), is_cause);
                                             });
  return absl::OkStatus();
}

void Endpoint::DescribeSelf(const Placement& placement) {
  const LocalPort& port = placement.port;
  max_send_bytes_ = port.max_message_bytes;
  status_.engine_reason = placement.reason;
  status_.local = {.qpn = queue_pair_->qpn(),
                   .gid = port.gid,
                   .lid = port.lid,
                   .udp_port = port.udp_port,
                   .mtu_bytes = port.mtu_bytes,
                   .max_message_bytes = config_.slot_bytes};

  EndpointConfig& in_force = status_.config = config_;
  in_force.engine = placement.engine;
  in_force.place = {.address = port.gid};
  if (placement.engine == Engine::kVerbs) {
    in_force.place.device = port.device;
    in_force.place.port_number = port.port_number;
    in_force.place.gid_index = port.gid_index;
  }
  in_force.udp_port = port.udp_port;
  in_force.worker = lease_->worker_index();
  in_force.mtu_bytes = port.mtu_bytes;
  BeginGeneration(status_);
}

}  // namespace rdmad
