#include "server/endpoints/reader_names.h"

#include "tests/matchers/matchers.h"

namespace rdmad {
namespace {

absl::Status TryBeside(const char* name, const char* other, uint64_t pending = 1) {
  const ReaderStats reader{.name = other, .kind = ReaderKind::kNamed, .pending = pending};
  return CheckNoSlip(name, {&reader, 1});
}

TEST(ReaderNames, ASlipIsRefusedOnlyWhileFramesWait) {
  for (const char* slip : {"dsik", "Disk", "dis", "disks", "dusk"}) {
    EXPECT_THAT(TryBeside(slip, "disk"),
                Fails(absl::StatusCode::kNotFound, "did you mean \"disk\""));
    EXPECT_OK(TryBeside(slip, "disk", 0));
  }
}

TEST(ReaderNames, ASeriesIsNoSlip) {
  for (const auto& [name, other] : {std::pair("disk", "disk"),
                                    {"disk2", "disk"},
                                    {"w10", "w01"},
                                    {"disk-b", "disk-a"},
                                    {"b", "a"},
                                    {"live", "disk"}}) {
    EXPECT_OK(TryBeside(name, other)) << name;
  }
}

}  // namespace
}  // namespace rdmad
