#include "dataplane/dataplane.h"

#include "base/status.h"
#include "dataplane/endpoint/queue_pair_endpoint.h"

namespace rdmad {

struct Dataplane::Pools {
  Pools(std::vector<std::unique_ptr<Worker>> workers, std::unique_ptr<Allocator> memory,
        int socket_buffer_bytes)
      : devices(std::move(workers), socket_buffer_bytes),
        allocator(std::move(memory)),
        regions(*allocator) {}

  DevicePool devices;
  const std::unique_ptr<Allocator> allocator;
  RegionPool regions;
};

absl::StatusOr<std::unique_ptr<Dataplane>> Dataplane::Start(const Config& config) {
  RDMAD_RETURN_IF_ERROR(CheckRange("socket_buffer_bytes", std::max(config.socket_buffer_bytes, 0),
                                   kMinSocketBufferBytes, kMaxSocketBufferBytes));
  std::vector<std::optional<int>> cpus(config.cpus.begin(), config.cpus.end());
  if (cpus.empty()) cpus.emplace_back();
  std::vector<std::unique_ptr<Worker>> workers;
  for (const std::optional<int> cpu : cpus) {
    RDMAD_ASSIGN_OR_RETURN(
        workers.emplace_back(),
        Worker::Start({.cpu = cpu, .spin = config.spin, .priority = config.priority}));
  }
  RDMAD_ASSIGN_OR_RETURN(auto allocator, Allocator::Create({config.shm_dir, config.group,
                                                            config.max_memory_bytes, config.name}));
  auto pools =
      std::make_unique<Pools>(std::move(workers), std::move(allocator), config.socket_buffer_bytes);
  RDMAD_RETURN_IF_ERROR(pools->devices.StartWatching());
  return std::unique_ptr<Dataplane>(new Dataplane(std::move(pools)));
}

Dataplane::Dataplane(std::unique_ptr<Pools> pools) : pools_(std::move(pools)) {}

Dataplane::~Dataplane() = default;

absl::StatusOr<std::unique_ptr<Endpoint>> Dataplane::CreateEndpoint(
    const EndpointConfig& config, EndpointCallbacks callbacks, std::span<std::byte> own_slots) {
  return CreateQueuePairEndpoint(pools_->devices, {*pools_->allocator, pools_->regions, own_slots},
                                 config, std::move(callbacks));
}

absl::StatusOr<std::unique_ptr<Endpoint>> Dataplane::AdoptEndpoint(const EndpointConfig& config,
                                                                   const Adoption& adoption,
                                                                   EndpointCallbacks callbacks) {
  if (!keeps_endpoints()) {
    return absl::FailedPreconditionError("only a data plane with a name and an shm_dir can adopt");
  }
  return CreateQueuePairEndpoint(pools_->devices,
                                 {*pools_->allocator, pools_->regions, {}, &adoption}, config,
                                 std::move(callbacks));
}

absl::Status Dataplane::CheckPlacement(const EndpointConfig& config) {
  return ChooseFirstPlacement(config).status();
}

absl::Status Dataplane::MendSharedFolder() { return pools_->allocator->MakeFolderAgain(); }

void Dataplane::KeepRegion(const std::string& name) { pools_->regions.Keep(name); }

bool Dataplane::keeps_endpoints() const { return pools_->allocator->is_named(); }

std::optional<std::filesystem::path> Dataplane::shared_folder() const {
  return pools_->allocator->folder();
}

uint64_t Dataplane::used_memory_bytes() const { return pools_->allocator->quota().used(); }

std::vector<Clock::duration> Dataplane::BusyTimes() const {
  std::vector<Clock::duration> times;
  for (const auto& worker : pools_->devices.workers()) times.push_back(worker->busy_time());
  return times;
}

}  // namespace rdmad
