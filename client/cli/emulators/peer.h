// `send` and `replay` are real remote peers: they have a queue pair of their own, and use gRPC only
// for the handshake.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "client/cli/emulators/frame_sender.h"
#include "client/cli/support/command.h"
#include "dataplane/dataplane.h"

namespace rdmad::cli {

struct PeerFlags {
  // Adds the flags that set these members, which must outlive them.
  void Declare(std::vector<Flag>& flags);

  std::optional<std::string> from;
  std::optional<Engine> engine;
  Dataplane::Config dataplane;
  bool replace = false;
  bool offload = true;
  bool checksum = true;
  Impairments impairments;
  // Gives the target QPN 0 and PSN 0 in place of its own, as a UC sender that tells nothing does.
  bool anonymous = false;
};

struct Sent {
  const char* engine = "";
  uint64_t frames = 0;
  uint64_t bytes = 0;
  std::chrono::duration<double> elapsed{};
  // Packets, by kind of fault.
  std::map<std::string, uint64_t> impaired;
};
void PrintSent(const Session& session, const Sent& sent);

// Connects to `target`, sends it all of `source`, prints a summary, and resets it.
absl::Status SendAsPeer(const Session& session, const PeerFlags& flags, const v1::Endpoint& target,
                        FrameSource& source, uint32_t longest_frame);

}  // namespace rdmad::cli
