#pragma once

#include <chrono>
#include <filesystem>
#include <memory>
#include <optional>
#include <vector>

#include "dataplane/device_pool.h"
#include "dataplane/endpoint.h"
#include "dataplane/memory/allocator.h"
#include "dataplane/region.h"

namespace rdmad {

// The library's front door: the workers, and a maker of endpoints, which must all be destroyed
// before it. Thread-safe.
class Dataplane {
 public:
  struct Config {
    // One worker is pinned to each. With none, there is one worker, unpinned.
    std::vector<int> cpus;
    // How long a worker keeps polling after the last sign of work, before it sleeps.
    std::chrono::nanoseconds spin = std::chrono::microseconds(50);
    // The folder on tmpfs that slots and regions go under. Without one they are private memory.
    std::optional<std::filesystem::path> shm_dir;
    // The group that may read them. By default this process's.
    std::optional<gid_t> group;
    // For slots, regions, send buffers and taps together.
    uint64_t most_memory_bytes = UINT64_MAX;
    // For each direction of the soft engine's sockets: room for several senders' full windows. The
    // kernel cuts it to net.core.rmem_max and wmem_max.
    int socket_buffer_bytes = 8 << 20;
  };

  static absl::StatusOr<std::unique_ptr<Dataplane>> Start(const Config& config);

  // With `own_slots`, frames land in that memory, which the endpoint registers. It must outlive the
  // endpoint and its readers. By default there are as many slots as fit, each on a multiple of 64
  // bytes from its start.
  absl::StatusOr<std::unique_ptr<Endpoint>> CreateEndpoint(const EndpointConfig& config,
                                                           EndpointCallbacks callbacks = {},
                                                           std::span<std::byte> own_slots = {}) {
    return Endpoint::Create({pool_, *allocator_, regions_, own_slots}, config,
                            std::move(callbacks));
  }

  const Quota& memory() const { return allocator_->quota(); }
  // For each worker: how long it has had work.
  std::vector<Clock::duration> BusyTimes() const;

 private:
  Dataplane(std::vector<std::unique_ptr<Worker>> workers, std::unique_ptr<Allocator> allocator,
            int socket_buffer_bytes)
      : pool_(std::move(workers), socket_buffer_bytes),
        allocator_(std::move(allocator)),
        regions_(*allocator_) {}

  DevicePool pool_;
  const std::unique_ptr<Allocator> allocator_;
  RegionPool regions_;
};

}  // namespace rdmad
