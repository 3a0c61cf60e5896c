#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>

#include "recording/capture_file.h"

struct bpf_program;

namespace rdmad::recording {

// An expression in tcpdump's language, for packets of any link type.
class CaptureFilter {
 public:
  // An empty one passes all.
  static absl::StatusOr<CaptureFilter> Compile(std::string expression);

  // `ip` stands for the packet where tcpdump would miss its ports: behind a VLAN tag, or in a
  // fragment. It is otherwise empty.
  bool Passes(const CaptureFile::Packet& packet, std::span<const std::byte> ip);

 private:
  using Program = std::shared_ptr<bpf_program>;

  explicit CaptureFilter(std::string expression) : expression_(std::move(expression)) {}
  // Null if the expression means nothing there.
  const Program& ProgramFor(uint16_t link_type);

  std::string expression_;
  std::map<uint16_t, Program> programs_;
  std::string last_error_;
};

}  // namespace rdmad::recording
