#pragma once

#include <array>
#include <atomic>

#include "base/counter.h"
#include "base/drops.h"
#include "dataplane/endpoint_stats.h"
#include "dataplane/images/locator.h"
#include "ring/frame.h"

namespace rdmad::images {

// What has become of packets and images. One thread writes, and any reads.
struct Tally {
  void NoteFault(const Fault& fault, int64_t time_ns) {
    (fault.is_foreign() ? unmatched : misfits).Add();
    fault_.store(uint64_t{fault.index} << 8 | static_cast<uint8_t>(fault.kind));
    fault_value_.store(fault.value);
    fault_ns_.store(time_ns);
  }

  void AddTo(const Plan& plan, EndpointStats& stats) const {
    stats.framing.damaged = damaged.value();
    stats.framing.counter = {.gaps = gaps.value(), .missing = missing_images.value()};
    DropCounts& drops = stats.engine.drops;
    drops[Drop::kDuplicate] += duplicates.value();
    drops[Drop::kReaderBlocking] += blocked.value();
    drops[Drop::kUnmatchedPacket] = unmatched.value();
    drops[Drop::kMisfitPacket] = misfits.value();
    drops[Drop::kLatePacket] = late.value();
    drops[Drop::kStrayPacket] = strays.value();
    drops[Drop::kIncompleteImage] = incomplete_images.value();
    stats.image = {.packets = packets.value(),
                   .missing_packets = missing_packets.value(),
                   .ignored_packets = ignored.value(),
                   .restarts = restarts.value(),
                   .uncopied_packets = uncopied.value(),
                   .last_fault_ns = fault_ns_.load()};
    if (stats.image->last_fault_ns == 0) return;
    const uint64_t fault = fault_.load();
    stats.image->last_fault = Fault{static_cast<Fault::Kind>(fault & UINT8_MAX),
                                    static_cast<uint32_t>(fault >> 8), fault_value_.load()}
                                  .Explain(plan);
  }

  // Each packet ends up in one of these.
  Counter packets;
  Counter duplicates;
  Counter late;
  Counter strays;
  Counter blocked;
  Counter ignored;
  Counter unmatched;
  Counter misfits;

  std::array<Counter, Frame::kChannelCount> by_channel;
  Counter uncopied;
  Counter missing_packets;
  Counter damaged;
  Counter incomplete_images;
  Counter gaps;
  Counter missing_images;
  Counter restarts;

 private:
  std::atomic<uint64_t> fault_ = 0;
  std::atomic<uint64_t> fault_value_ = 0;
  std::atomic<int64_t> fault_ns_ = 0;
};

}  // namespace rdmad::images
