#pragma once

#include <atomic>
#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "dataplane/engines/engine.h"
#include "dataplane/placement/placement.h"
#include "dataplane/worker/worker.h"
#include "net/changes.h"

namespace rdmad {

// The workers, and the devices that endpoints share. A device is open, and polled by a worker, just
// as long as an endpoint needs it. Thread-safe, but not for the workers themselves.
class DevicePool {
 public:
  // Is called twice a second, on a thread of the pool's, while its device has been removed or its
  // lease watches the port, and for a while after the network has changed.
  class Watcher {
   public:
    // When this returns, the function that it replaces is not running.
    void Set(std::function<void()> handle) {
      const std::lock_guard lock(mutex_);
      handle_ = std::move(handle);
    }
    void Run() {
      const std::lock_guard lock(mutex_);
      if (handle_) handle_();
    }

   private:
    std::mutex mutex_;
    std::function<void()> handle_;
  };

  // One endpoint's claim on a device and a worker.
  class Lease {
   public:
    Lease(const Lease&) = delete;
    ~Lease() { pool_.Release(*this); }

    Device& device() const { return device_; }
    CompletionSource& source() const { return source_; }
    uint32_t worker_index() const { return worker_index_; }
    Worker& worker() const { return *pool_.workers_[worker_index_]; }
    // Rises when the host's interfaces, addresses or routes have changed.
    uint64_t network_changes() const { return pool_.network_changes_; }
    void WatchPort() { watches_port_ = true; }

   private:
    friend class DevicePool;
    Lease(DevicePool& pool, std::string key, uint32_t worker_index, Device& device,
          CompletionSource& source, std::shared_ptr<Watcher> handler)
        : pool_(pool),
          key_(std::move(key)),
          worker_index_(worker_index),
          device_(device),
          source_(source),
          watcher_(std::move(handler)) {}

    DevicePool& pool_;
    const std::string key_;
    const uint32_t worker_index_;
    Device& device_;
    CompletionSource& source_;
    const std::shared_ptr<Watcher> watcher_;
    std::atomic<bool> watches_port_ = false;
  };

  DevicePool(std::vector<std::unique_ptr<Worker>> workers, int socket_buffer_bytes)
      : workers_(std::move(workers)),
        socket_buffer_bytes_(socket_buffer_bytes),
        lease_counts_(workers_.size()) {}
  ~DevicePool();

  // Starts the thread that calls the watchers.
  absl::Status StartWatching();
  const std::vector<std::unique_ptr<Worker>>& workers() const { return workers_; }

  // Fills in the UDP port of `placement` if that was 0.
  absl::StatusOr<std::unique_ptr<Lease>> Acquire(Placement& placement,
                                                 std::optional<uint32_t> worker_index,
                                                 std::shared_ptr<Watcher> handler);

 private:
  struct Share {
    std::unique_ptr<CompletionSource> source;
    size_t lease_count = 0;
  };

  struct Entry {
    std::unique_ptr<Device> device;
    // By worker.
    std::map<uint32_t, Share> shares;
    std::set<const Lease*> leases;
  };

  absl::StatusOr<uint32_t> ChooseWorker(const Placement& placement,
                                        std::optional<uint32_t> wanted) const;
  void Release(const Lease& lease);
  void Watch(const NetworkChanges& network);

  const std::vector<std::unique_ptr<Worker>> workers_;
  const int socket_buffer_bytes_;
  // Held while a device opens.
  std::mutex mutex_;
  std::vector<size_t> lease_counts_;
  std::map<std::string, Entry> entries_;
  // The keys of entries that are being destroyed.
  std::multiset<std::string> closing_;
  std::condition_variable closed_;
  std::atomic<uint64_t> network_changes_ = 0;
  bool stopping_ = false;
  std::condition_variable stop_;
  std::thread thread_;
};

}  // namespace rdmad
