#include "dataplane/dataplane.h"

#include "dataplane/base/status.h"

namespace rdmad {

absl::StatusOr<std::unique_ptr<Dataplane>> Dataplane::Start(const Config& config) {
  std::vector<std::optional<int>> cpus(config.cpus.begin(), config.cpus.end());
  if (cpus.empty()) cpus.emplace_back();
  std::vector<std::unique_ptr<Worker>> workers;
  for (const std::optional<int> cpu : cpus) {
    RDMAD_ASSIGN_OR_RETURN(workers.emplace_back(),
                           Worker::Start({.cpu = cpu, .spin = config.spin}));
  }
  RDMAD_ASSIGN_OR_RETURN(
      auto allocator, Allocator::Create({config.shm_dir, config.group, config.most_memory_bytes}));
  std::unique_ptr<Dataplane> dataplane(
      new Dataplane(std::move(workers), std::move(allocator), config.socket_buffer_bytes));
  RDMAD_RETURN_IF_ERROR(dataplane->pool_.WatchForRemovals());
  return dataplane;
}

std::vector<Clock::duration> Dataplane::BusyTimes() const {
  std::vector<Clock::duration> times;
  for (const auto& worker : pool_.workers()) times.push_back(worker->busy_time());
  return times;
}

}  // namespace rdmad
