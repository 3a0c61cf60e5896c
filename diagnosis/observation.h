#pragma once

#include <map>
#include <string>

#include "dataplane/endpoint_stats.h"
#include "dataplane/endpoint_status.h"
#include "net/interfaces.h"
#include "net/ip_stack.h"
#include "rdmad/v1/link.pb.h"

namespace rdmad::diagnosis {

// An endpoint and its NIC at one moment.
struct Observation {
  // With what the host shows now.
  static Observation Of(EndpointStatus status, EndpointStats stats, v1::Link link);

  bool is_soft() const { return status.settings.engine == Engine::kSoft; }
  // In this generation.
  bool has_had_frames() const { return stats.frame_count > status.first_sequence; }
  uint64_t Drops(Drop reason) const;
  // Those in which this host, and not the network, has lost or refused a packet.
  uint64_t OwnDrops() const;
  Sighting LastDrop(Drop reason) const;
  // "3.2s ago"
  std::string Ago(int64_t then_ns) const;

  int64_t time_ns = 0;
  EndpointStatus status;
  EndpointStats stats;
  v1::Link link;
  // The one that has its address, if any does.
  std::optional<NetworkInterface> interface;
  std::map<std::string, uint64_t> nic_counters;
  IpDrops ip_drops;
  uint64_t unfinished_reassemblies = 0;
};

// Two of those, far enough apart to tell what is going on from what once happened.
struct Watch {
  static constexpr std::chrono::milliseconds kLength{250};

  double PerSecond(uint64_t count) const {
    return static_cast<double>(count) * 1e9 / static_cast<double>(now.time_ns - before.time_ns);
  }
  uint64_t frames() const { return now.stats.frame_count - before.stats.frame_count; }
  uint64_t sends() const { return now.stats.sent_count - before.stats.sent_count; }

  Observation before;
  Observation now;
};

}  // namespace rdmad::diagnosis
