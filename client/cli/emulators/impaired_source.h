#pragma once

#include <deque>
#include <vector>

#include "client/cli/emulators/frame_sender.h"
#include "dataplane/engines/soft/impairer.h"

namespace rdmad::cli {

// Gives another source's datagrams the faults that the soft engine can give its packets.
class ImpairedSource final : public FrameSource {
 public:
  ImpairedSource(FrameSource& inner, const Impairments& chances)
      : inner_(inner), impairer_(chances) {}

  absl::StatusOr<std::optional<Planned>> Next() override;
  void Fill(std::span<std::byte> payload) override;
  std::map<std::string, uint64_t> counts() const { return impairer_.counts(); }

 private:
  struct Datagram {
    Planned planned;
    std::vector<std::byte> bytes;
  };

  // Returns false at the end.
  absl::StatusOr<bool> Draw();

  FrameSource& inner_;
  soft::Impairer impairer_;
  Datagram given_;
  std::deque<Datagram> ready_;
  // Until the next has gone first.
  std::vector<Datagram> overtaken_;
};

}  // namespace rdmad::cli
