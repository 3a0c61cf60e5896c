#include "server/metrics/metrics.h"

#include <map>
#include <set>

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>
#include "absl/strings/ascii.h"
#include "dataplane/engines/verbs/discovery.h"
#include "dataplane/engines/verbs/port_counters.h"
#include "rpc/conversions.h"

namespace rdmad {
namespace {

using Labels = std::vector<prometheus::ClientMetric::Label>;

Labels With(Labels labels, const char* name, const std::string& value) {
  labels.push_back({name, value});
  return labels;
}

class Families {
 public:
  // One whose name ends in "_total" is a counter.
  template <typename Number>
  void Add(const std::string& name, const char* help, const Labels& labels, Number value) {
    prometheus::MetricFamily& family = families_[name];
    if (family.name.empty()) {
      family = {"rdmad_" + name, help,
                name.ends_with("_total") ? prometheus::MetricType::Counter
                                         : prometheus::MetricType::Gauge};
    }
    prometheus::ClientMetric& metric = family.metric.emplace_back();
    metric.label = labels;
    metric.counter.value = metric.gauge.value = static_cast<double>(value);
  }

  std::vector<prometheus::MetricFamily> Take() {
    std::vector<prometheus::MetricFamily> all;
    all.reserve(families_.size());
    for (auto& [name, family] : families_) all.push_back(std::move(family));
    return all;
  }

 private:
  std::map<std::string, prometheus::MetricFamily> families_;
};

// What an engine cannot observe is left out.
void AddTraffic(const v1::Stats& stats, const Labels& labels, Families& out) {
  out.Add("received_frames_total", "Frames received.", labels, stats.frame_count());
  out.Add("received_bytes_total", "Bytes received.", labels, stats.byte_count());
  out.Add("sent_messages_total", "SENDs and WRITEs that have gone.", labels, stats.sent_count());
  out.Add("sent_bytes_total", "Bytes sent.", labels, stats.sent_byte_count());
  out.Add("unread_frames_total", "Frames that no reader was told of.", labels,
          stats.unread_count());
  out.Add("damaged_frames_total", "Frames that arrived damaged.", labels, stats.damaged_count());
  for (const auto& [reason, count] : stats.drops()) {
    out.Add("dropped_packets_total", "Packets that were not taken.", With(labels, "reason", reason),
            count);
  }
  if (stats.has_counter_missing_count()) {
    out.Add("missing_frames_total", "Values that the sender's counter skipped.", labels,
            stats.counter_missing_count());
  }
  if (stats.has_image()) {
    const char* const help = "The packets of images that are closed.";
    out.Add("image_packets_total", help, With(labels, "fate", "came"),
            stats.image().packet_count());
    out.Add("image_packets_total", help, With(labels, "fate", "missing"),
            stats.image().missing_packet_count());
  }
  if (stats.has_retransmitted_packet_count()) {
    out.Add("retransmitted_packets_total", "Packets that were sent again.", labels,
            stats.retransmitted_packet_count());
  }
  if (stats.has_rnr_nak_sent_count()) {
    const char* const help = "Times that one side had no receive posted.";
    out.Add("rnr_naks_total", help, With(labels, "direction", "sent"), stats.rnr_nak_sent_count());
    out.Add("rnr_naks_total", help, With(labels, "direction", "received"),
            stats.rnr_nak_received_count());
  }
}

void AddGroup(const v1::Reader& reader, const Labels& labels, Families& out) {
  out.Add("group_members", "Members that it has now.", labels, reader.group().members_size());
  out.Add("group_repeated_frames_total", "Frames that were dealt again.", labels,
          reader.group().repeated_count());
  out.Add("group_missed_frames_total", "Frames that were set aside, and overwritten pages.", labels,
          reader.missed_count());
  for (const v1::Group::Member& member : reader.group().members()) {
    const Labels own = With(labels, "member", member.name());
    out.Add("member_frames_total", "Frames that a member has released.", own,
            member.delivered_count());
    out.Add("member_held_frames", "Frames that it holds.", own, member.held_count());
  }
}

void AddReaders(const v1::Endpoint& endpoint, const Labels& labels, Families& out) {
  // Each unnamed reader has a new number, and a series for each would pile up.
  std::map<std::string, v1::Reader> slowest;
  for (const v1::Reader& reader : endpoint.readers()) {
    const std::string name =
        reader.kind() == v1::Reader::NAMED
            ? reader.name()
            : "#" + absl::AsciiStrToLower(v1::Reader::Kind_Name(reader.kind()));
    if (v1::Reader& known = slowest[name]; reader.pending_count() >= known.pending_count())
      known = reader;
  }
  for (const auto& [name, reader] : slowest) {
    const Labels own = With(labels, "reader", name);
    out.Add("reader_lag_frames", "Frames that wait for a reader, or that it holds.", own,
            reader.pending_count());
    out.Add("reader_attached", "Whether a client reads as it.", own, reader.attached());
    out.Add("reader_blocking", "Whether it holds every slot, or the next page.", own,
            reader.blocking());
    if (reader.has_group()) AddGroup(reader, own, out);
  }
}

void AddState(const v1::Endpoint& endpoint, Families& out) {
  for (const auto state :
       {v1::Endpoint::RESET, v1::Endpoint::INIT, v1::Endpoint::RTR, v1::Endpoint::RTS,
        v1::Endpoint::ERROR, v1::Endpoint::STOPPED, v1::Endpoint::WAITING}) {
    out.Add("endpoint_state", "1 for the state that it is in.",
            {{"endpoint", endpoint.name()}, {"state", v1::Endpoint::State_Name(state)}},
            endpoint.state() == state);
  }
}

void AddEndpoint(const v1::Endpoint& endpoint, Families& out) {
  const Labels labels = {{"endpoint", endpoint.name()}};
  Labels facts = With(labels, "engine", v1::Endpoint::Engine_Name(endpoint.engine()));
  facts = With(facts, "transport", v1::Endpoint::Transport_Name(endpoint.transport()));
  out.Add("endpoint_info", "Always 1.", With(facts, "device", endpoint.options().device()), 1);
  AddState(endpoint, out);
  out.Add("slots", "All of its slots.", labels, endpoint.slot_count());
  out.Add("free_slots", "Slots that no lossless reader holds.", labels, FreeSlots(endpoint));
  if (endpoint.has_link()) {
    const v1::Link& link = endpoint.link();
    out.Add("link_up", "Whether its link is connected.", labels, link.state() == v1::Link::UP);
    out.Add("link_reconnects_total", "Connections of its link after the first.", labels,
            std::max<uint64_t>(link.connection_count(), 1) - 1);
  }
  AddTraffic(endpoint.stats(), labels, out);
  AddReaders(endpoint, labels, out);
}

void AddUsage(const char* resource, uint64_t used, uint64_t limit, Families& out) {
  out.Add("usage", "What is in use of something that has a limit.", {{"resource", resource}}, used);
  out.Add("limit", "The most of it that rdmad allows.", {{"resource", resource}}, limit);
}

}  // namespace

std::string MetricsPage(const Measured& daemon) {
  Families out;
  std::set<std::pair<std::string, uint32_t>> ports;
  const std::vector<EndpointRegistry::Handle> endpoints = daemon.registry.List("", SIZE_MAX);
  for (const auto& handle : endpoints) {
    // It fails only for one that was deleted just now.
    const absl::StatusOr<v1::Endpoint> endpoint = handle->Describe();
    if (!endpoint.ok()) continue;
    AddEndpoint(*endpoint, out);
    if (endpoint->engine() == v1::Endpoint::VERBS)
      ports.emplace(endpoint->options().device(), endpoint->options().port());
  }
  for (const v1::Endpoint& waiting : daemon.registry.waiting().List()) AddState(waiting, out);
  for (const auto& [device, port] : ports) {
    for (const auto& [name, count] : verbs::ReadPortCounters(device, port)) {
      out.Add("port_events_total", "The counters of an RDMA port, as its driver names them.",
              {{"device", device}, {"port", std::to_string(port)}, {"name", name}}, count);
    }
  }
  int worker = 0;
  for (const std::chrono::duration<double> busy : daemon.dataplane.BusyTimes()) {
    out.Add("worker_busy_seconds_total", "Time that a worker has had work, without its spinning.",
            {{"worker", std::to_string(worker++)}}, busy.count());
  }
  AddUsage("endpoints", endpoints.size(), daemon.most_endpoints, out);
  AddUsage("streams", daemon.streams.used(), daemon.streams.limit(), out);
  AddUsage("memory_bytes", daemon.dataplane.used_memory_bytes(), daemon.most_memory_bytes, out);
  return prometheus::TextSerializer().Serialize(out.Take());
}

}  // namespace rdmad
