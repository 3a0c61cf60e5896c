#pragma once

#include <sys/types.h>

#include <chrono>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "dataplane/adoption.h"
#include "dataplane/endpoint.h"
#include "dataplane/one_sided.h"
#include "dataplane/reader.h"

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
    uint64_t max_memory_bytes = UINT64_MAX;
    // For each direction of the soft engine's sockets: room for several senders' full windows. The
    // kernel cuts it to net.core.rmem_max and wmem_max. From 16 KiB to 1 GiB.
    int socket_buffer_bytes = 8 << 20;
    // With `shm_dir`: endpoints that have a named reader can outlive the process, for the next one
    // of this name and user. Start fails with ALREADY_EXISTS while another has it.
    std::string name;
    // The workers' real-time priority, up to kHighestPriority, or 0 for none.
    int priority = 0;
  };

  static constexpr int kHighestPriority = 99;

  static constexpr int kMinSocketBufferBytes = 16 << 10;
  static constexpr int kMaxSocketBufferBytes = 1 << 30;

  // Whether this host has the address and the device that `config` asks for. Changes nothing.
  static absl::Status CheckPlacement(const EndpointConfig& config);

  static absl::StatusOr<std::unique_ptr<Dataplane>> Start(const Config& config);
  ~Dataplane();

  // Returns the endpoint in INIT, with receives posted. One for UDP goes on to RTR by itself, here
  // and after a reset.
  //
  // With `own_slots`, frames land in that memory, which the endpoint registers. It must outlive the
  // endpoint and its readers. By default there are as many slots as fit, each on a multiple of 64
  // bytes from its start.
  absl::StatusOr<std::unique_ptr<Endpoint>> CreateEndpoint(const EndpointConfig& config,
                                                           EndpointCallbacks callbacks = {},
                                                           std::span<std::byte> own_slots = {});

  // Brings one back with its id, frames, region and named readers, in INIT. `config` must ask for
  // the memory that it had. A failure leaves all of that for another try.
  absl::StatusOr<std::unique_ptr<Endpoint>> AdoptEndpoint(const EndpointConfig& config,
                                                          const Adoption& adoption,
                                                          EndpointCallbacks callbacks = {});

  // Its own under Config::shm_dir. A file there that ends in .socket is removed with it.
  std::optional<std::filesystem::path> shared_folder() const;
  // Makes that again if it has been removed.
  absl::Status MendSharedFolder();
  // Leaves that region's file for an endpoint that has not been adopted, whoever else has it now.
  void KeepRegion(const std::string& name);
  // Whether Config::name is in force.
  bool keeps_endpoints() const;
  // Of Config::max_memory_bytes.
  uint64_t used_memory_bytes() const;
  // For each worker: how long it has had work.
  std::vector<Clock::duration> BusyTimes() const;

 private:
  struct Pools;
  explicit Dataplane(std::unique_ptr<Pools> pools);

  const std::unique_ptr<Pools> pools_;
};

}  // namespace rdmad
