#pragma once

#include <algorithm>
#include <cstdlib>

#include "absl/status/status.h"

namespace rdmad {

// The stack tells which one it was.
inline void Require(bool holds) {
  if (!holds) std::abort();
}

// An error may reach a terminal, whatever it was that it quotes.
inline void RequirePrintable(const absl::Status& status) {
  const auto message = status.message();
  Require(status.ok() == message.empty());
  Require(std::all_of(message.begin(), message.end(), [](char c) { return c >= ' ' && c <= '~'; }));
}

}  // namespace rdmad
