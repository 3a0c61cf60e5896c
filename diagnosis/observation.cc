#include "diagnosis/observation.h"

#include "base/interfaces.h"
#include "base/text.h"
#include "dataplane/engines/verbs/discovery.h"
#include "diagnosis/route.h"

namespace rdmad::diagnosis {

Observation::Observation(EndpointStatus seen_status, EndpointStats seen_stats, v1::Link seen_link)
    : time_ns(UnixNanos()),
      status(std::move(seen_status)),
      stats(std::move(seen_stats)),
      link(std::move(seen_link)) {
  if (const auto found = FindInterface(status.local.gid); found.ok() && *found) {
    interface = (*found)->name;
  }
  const Place& place = status.settings.place;
  if (!is_soft()) {
    nic_counters = verbs::ReadPortCounters(place.device, place.port_number.value_or(1));
  } else if (!interface.empty()) {
    nic_counters = ReadInterfaceCounters(interface);
  }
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
