// The measurements that need C++. Each prints its figures on one line.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/clock.h"
#include "client/cpp/client.h"
#include "dataplane/dataplane.h"

namespace rdmad::probe {

// Each is given as NAME=VALUE.
struct Settings {
  std::string server;
  uint64_t count = 0;
  uint64_t bytes = 0;
  // Between two frames, or 0 for none.
  std::chrono::microseconds pause{};
  uint64_t busy = 1;
  uint64_t idle = 0;
  // Whether the reader spins, or sleeps.
  bool polls = false;
  int sender_cpu = 0;
  int receiver_cpu = 0;
};

// A gRPC stream with one message for each frame, and nothing of rdmad but the message's type.
absl::Status ServePlainStream(const Settings& settings);
absl::Status ReadPlainStream(const Settings& settings);

// Half the round trip of a frame that two callbacks throw to and fro.
absl::Status EchoCallbacks(const Settings& settings);
// The way of a frame, after a pause, to a callback, or with a server to a reader of that.
absl::Status PaceFrames(const Settings& settings);

// The frames a second into some of a server's endpoints, which all have a lossless reader.
absl::Status Flood(const Settings& settings);

// These read a server's endpoint "bench". They print "watching" when they are attached.
// In C: every descriptor; and the time from the worker's having each frame to the reader's.
absl::Status DrainRing(const Settings& settings);
absl::Status TimeRing(const Settings& settings);
// DrainRing for a member of the group "g", until the endpoint is stopped.
absl::Status DrainAsMember(const Settings& settings);
// In C++, with a copy of each batch.
absl::Status CopyBatches(const Settings& settings);
// What TimeRing measures, for a ring that has an index, entries and a futex, and nothing else.
absl::Status TimeBareRing(const Settings& settings);

// What they share.

// Prints the median and the 99th percentile in microseconds, without the first tenth.
void PrintLatencies(std::vector<int64_t> nanoseconds);
void PrintRate(uint64_t count, Clock::time_point start);
// For a payload that says when it was sent.
void Stamp(std::span<std::byte> payload);
int64_t AgeOf(std::span<const std::byte> payload);

// A soft endpoint on loopback. Port 0 picks a free one.
absl::StatusOr<std::unique_ptr<Endpoint>> MakeEndpoint(Dataplane& dataplane, uint32_t udp_port = 0,
                                                       FrameCallback on_frame = {});
// Connects `own` to a new endpoint of the server's, and returns that.
absl::StatusOr<v1::Endpoint> Join(Endpoint& own, const Client& server, const std::string& name,
                                  uint32_t udp_port = 0);

}  // namespace rdmad::probe
