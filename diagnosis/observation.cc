#include "diagnosis/observation.h"

#include "base/text.h"
#include "dataplane/engines/verbs/port_counters.h"

namespace rdmad::diagnosis {

Observation Observation::Of(EndpointStatus status, EndpointStats stats, v1::Link link) {
  Observation seen{UnixNanos(), std::move(status), std::move(stats), std::move(link)};
  const EndpointSettings& settings = seen.status.settings;
  const Gid& address = seen.status.local.gid;
  seen.interface = FindInterface(address, address.IsLinkLocal() ? settings.interface : "")
                       .value_or(std::nullopt);
  if (!seen.is_soft()) {
    seen.nic_counters =
        verbs::ReadPortCounters(settings.place.device, settings.place.port_number.value_or(1));
  } else if (seen.interface) {
    seen.nic_counters = ReadInterfaceCounters(seen.interface->name);
  }
  seen.ip_drops = IpDrops::Read();
  seen.unfinished_reassemblies = UnfinishedReassemblies();
  return seen;
}

uint64_t Observation::OwnDrops() const {
  return Drops(Drop::kSocketOverflow) + Drops(Drop::kMalformed) + Drops(Drop::kBadIcrc) +
         Drops(Drop::kWrongPartitionKey);
}

uint64_t Observation::Drops(Drop reason) const {
  const auto found = stats.engine.drops.find(reason);
  return found != stats.engine.drops.end() ? found->second : 0;
}

Sighting Observation::LastDrop(Drop reason) const {
  const auto found = stats.engine.last_drops.find(reason);
  return found != stats.engine.last_drops.end() ? found->second : Sighting();
}

std::string Observation::Ago(int64_t then_ns) const {
  const std::chrono::nanoseconds age(std::max<int64_t>(time_ns - then_ns, 0));
  using std::chrono::round;
  return FormatDuration(age < std::chrono::seconds(10) ? round<std::chrono::milliseconds>(age)
                                                       : round<std::chrono::seconds>(age)) +
         " ago";
}

}  // namespace rdmad::diagnosis
