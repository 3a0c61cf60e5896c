#pragma once

#include <map>
#include <optional>
#include <random>
#include <string>

#include "base/counter.h"
#include "dataplane/engines/settings.h"

namespace rdmad::soft {

// Draws the fate of each packet. With one seed the nth packet always gets the same. For one thread,
// but for counts().
class Impairer {
 public:
  struct Fate {
    int copies = 1;
    // Whether the next packet goes first.
    bool overtaken = false;
    // Modulo the number of bits, the one to flip.
    std::optional<uint64_t> flipped_bit;
  };

  explicit Impairer(const Impairments& chances) : chances_(chances), random_(chances.seed) {}

  // Only a packet that has a successor at hand can be overtaken.
  Fate Draw(bool has_successor);
  std::map<std::string, uint64_t> counts() const;

 private:
  bool Happens(double chance);

  const Impairments chances_;
  std::mt19937_64 random_;
  Counter lost_;
  Counter duplicated_;
  Counter reordered_;
  Counter corrupted_;
};

}  // namespace rdmad::soft
