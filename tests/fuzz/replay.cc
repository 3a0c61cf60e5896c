// Runs a fuzzer without libFuzzer: on its seeds, and on changes to them from a fixed seed.
#include <fstream>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/escaping.h"
#include "tests/matchers/matchers.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size);

namespace rdmad {
namespace {

std::vector<std::string> Seeds() {
  std::vector<std::string> seeds;
  std::ifstream file(std::getenv("RDMAD_SEEDS"));
  for (std::string line; std::getline(file, line);) seeds.push_back(absl::HexStringToBytes(line));
  return seeds;
}

// A copy of the exact size, so that ASan sees a step past its end.
int TryExactly(std::string_view input) {
  const std::vector<char> copy(input.begin(), input.end());
  return LLVMFuzzerTestOneInput(copy.data(), copy.size());
}

void Change(std::string& input, const std::string& other, std::mt19937& random) {
  const size_t at = random() % (input.size() + 1);
  const size_t length = 1 + random() % 16;
  switch (random() % 8) {
    case 0:
      input.resize(at);
      break;
    case 1:
      input.erase(at, length);
      break;
    case 2:
    case 3:
      input.insert(at, other, random() % (other.size() + 1), length);
      break;
    default:
      input.replace(at, 1, 1, static_cast<char>(random()));
  }
}

TEST(Fuzzer, TakesItsSeedsAndChangesToThem) {
  const std::vector<std::string> seeds = Seeds();
  ASSERT_FALSE(seeds.empty());
  for (const std::string& seed : seeds) ASSERT_EQ(TryExactly(seed), 0);
  std::mt19937 random(1);
  for (int run = 0; run < 20'000; ++run) {
    std::string input = seeds[random() % seeds.size()];
    for (size_t left = 1 + random() % 4; left > 0; --left) {
      Change(input, seeds[random() % seeds.size()], random);
    }
    ASSERT_EQ(TryExactly(input), 0);
  }
}

}  // namespace
}  // namespace rdmad
