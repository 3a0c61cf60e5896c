// What drivers report that rxe does not.
#include "dataplane/frames/framer.h"

#include "dataplane/testing/matchers.h"

namespace rdmad {
namespace {

TEST(Framer, NoFrameReachesPastItsSlot) {
  FrameLog log(Need(Mapping::Anonymous(256)), SlotLayout{.slot_bytes = 64, .slot_count = 4}, 1);
  Framer framer(log, Need(Resolve({}, std::nullopt)), Engine::kVerbs, TransportType::kReliable);
  // irdma calls a WRITE with an immediate a SEND.
  framer.Enter(0, log.entry(0), {.length = 1 << 20, .immediate = 1, .has_immediate = true}, 0, 0);
  EXPECT_EQ(std::tuple(log.entry(0).kind, log.entry(0).payload_length()),
            std::tuple(FrameKind::kNotice, 0));
  framer.Enter(1, log.entry(1), {.length = 65}, 64, 0);
  EXPECT_EQ(std::tuple(log.entry(1).length, log.entry(1).integrity, framer.counts().damaged),
            std::tuple(64, Integrity::kDamaged, 1));
  framer.Enter(2, log.entry(2), {.length = 64, .has_immediate = true}, 128, 0);
  EXPECT_EQ(std::tuple(log.entry(2).kind, log.entry(2).integrity),
            std::tuple(FrameKind::kMessage, Integrity::kVerified));
}

}  // namespace
}  // namespace rdmad
