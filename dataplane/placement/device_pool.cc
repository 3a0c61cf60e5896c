#include "dataplane/placement/device_pool.h"

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "base/text.h"
#include "base/thread.h"
#include "dataplane/engines/soft/device.h"
#include "dataplane/engines/udp/image_device.h"
#include "dataplane/engines/udp/socket_device.h"
#include "dataplane/engines/verbs/device.h"
#include "dataplane/engines/verbs/removal.h"

namespace rdmad {
namespace {

constexpr std::chrono::milliseconds kWatchInterval{500};
// An endpoint that is busy with a call misses its round.
constexpr int kRoundsAfterAChange = 20;

std::string KeyOf(const Placement& placement) {
  const LocalPort& port = placement.port;
  if (placement.engine == Engine::kVerbs) return "device " + port.device;
  if (placement.captures_udp()) return placement.has_image_sockets ? "image sockets" : "sockets";
  const std::string zone = port.gid.IsLinkLocal() ? "%" + Printable(port.interface) : "";
  return absl::StrFormat("UDP %s%s:%d", port.gid.ToIpString(), zone, port.udp_port);
}

absl::StatusOr<std::unique_ptr<Device>> OpenDeviceOf(Placement& placement, int buffer_bytes) {
  if (placement.engine == Engine::kVerbs) return verbs::OpenDevice(placement.port.device);
  if (placement.has_image_sockets) return udp::OpenImageDevice(buffer_bytes);
  if (placement.captures_udp()) return udp::OpenSocketDevice(buffer_bytes);
  return soft::OpenDevice(placement.port, buffer_bytes);
}

}  // namespace

DevicePool::~DevicePool() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  stop_.notify_one();
  if (thread_.joinable()) thread_.join();
}

absl::Status DevicePool::StartWatching() {
  RDMAD_ASSIGN_OR_RETURN(NetworkChanges changes, NetworkChanges::Subscribe());
  const auto network = std::make_shared<NetworkChanges>(std::move(changes));
  RDMAD_ASSIGN_OR_RETURN(thread_, StartThread([this, network] { Watch(*network); }));
  return absl::OkStatus();
}

void DevicePool::Watch(const NetworkChanges& network) {
  pthread_setname_np(pthread_self(), "rdmad-devices");
  int rounds_left = 0;
  std::unique_lock lock(mutex_);
  while (!stop_.wait_for(lock, kWatchInterval, [this] { return stopping_; })) {
    rounds_left = std::max(rounds_left - 1, 0);
    if (network.Take()) {
      ++network_changes_;
      rounds_left = kRoundsAfterAChange;
    }
    std::vector<std::shared_ptr<Watcher>> watchers;
    for (const auto& [key, entry] : entries_) {
      const bool is_removed = entry.device->is_removed();
      for (const Lease* lease : entry.leases) {
        if (is_removed || lease->watches_port_ || rounds_left > 0)
          watchers.push_back(lease->watcher_);
      }
    }
    lock.unlock();
    for (const auto& handler : watchers) handler->Run();
    verbs::ReleaseRemovedCmContexts();
    lock.lock();
  }
}

absl::StatusOr<uint32_t> DevicePool::ChooseWorker(const Placement& placement,
                                                  std::optional<uint32_t> wanted) const {
  if (wanted >= workers_.size()) {
    return InvalidField("options.worker",
                        absl::StrFormat("options.worker is %d, but the workers are numbered from 0 "
                                        "to %d; --cpus makes one per CPU",
                                        *wanted, workers_.size() - 1));
  }
  const auto open = entries_.find(KeyOf(placement));
  if (placement.engine == Engine::kSoft && !placement.captures_udp() && open != entries_.end()) {
    const uint32_t owner = open->second.shares.begin()->first;
    if (wanted.value_or(owner) == owner) return owner;
    return AboutField("options.worker",
                      absl::FailedPreconditionError(absl::StrFormat(
                          "options.worker is %d, but worker %d owns the socket on %s; use that "
                          "worker, or another address or port",
                          *wanted, owner, open->first)));
  }
  if (wanted) return *wanted;
  const auto cost = [&](uint32_t index) {
    return std::pair(placement.numa_node && workers_[index]->numa_node() != placement.numa_node,
                     lease_counts_[index]);
  };
  uint32_t best = 0;
  for (uint32_t index = 1; index < workers_.size(); ++index) {
    if (cost(index) < cost(best)) best = index;
  }
  return best;
}

absl::StatusOr<std::unique_ptr<DevicePool::Lease>> DevicePool::Acquire(
    Placement& placement, std::optional<uint32_t> worker_index, std::shared_ptr<Watcher> handler) {
  std::unique_lock lock(mutex_);
  // A socket that is being closed still has its port.
  closed_.wait(lock, [&] { return !closing_.contains(KeyOf(placement)); });
  RDMAD_ASSIGN_OR_RETURN(const uint32_t index, ChooseWorker(placement, worker_index));
  Worker& worker = *workers_[index];

  // A new device joins the pool only once nothing more can fail.
  Entry opened;
  const auto known = entries_.find(KeyOf(placement));
  Entry& entry = known != entries_.end() ? known->second : opened;
  if (entry.device == nullptr) {
    RDMAD_ASSIGN_OR_RETURN(entry.device, OpenDeviceOf(placement, socket_buffer_bytes_));
  } else if (entry.device->is_removed()) {
    return absl::UnavailableError("the device's former endpoints are still leaving it; try again");
  }
  if (!entry.shares.contains(index)) {
    RDMAD_ASSIGN_OR_RETURN(auto source, entry.device->CreateSource(worker));
    worker.Run([&] { worker.AddSource(*source); });
    entry.shares[index].source = std::move(source);
  }

  Share& share = entry.shares[index];
  ++share.lease_count;
  ++lease_counts_[index];
  std::unique_ptr<Lease> lease(
      new Lease(*this, KeyOf(placement), index, *entry.device, *share.source, std::move(handler)));
  entry.leases.insert(lease.get());
  if (known == entries_.end()) entries_.emplace(KeyOf(placement), std::move(opened));
  return lease;
}

void DevicePool::Release(const Lease& lease) {
  const std::string& key = lease.key_;
  const uint32_t worker_index = lease.worker_index_;
  std::unique_lock lock(mutex_);
  --lease_counts_[worker_index];
  Entry& entry = entries_.at(key);
  entry.leases.erase(&lease);
  Share& share = entry.shares.at(worker_index);
  if (--share.lease_count > 0) return;
  Worker& worker = *workers_[worker_index];
  const auto remove = [&] { worker.RemoveSource(*share.source); };
  if (entry.shares.size() > 1) {
    worker.Run(remove);
    entry.shares.erase(worker_index);
    return;
  }
  // Without the lock, so that many sockets can be closed in one turn of the worker.
  auto last = entries_.extract(key);
  closing_.insert(key);
  lock.unlock();
  worker.Run(remove);
  last = {};
  lock.lock();
  closing_.erase(closing_.find(key));
  closed_.notify_all();
}

}  // namespace rdmad
