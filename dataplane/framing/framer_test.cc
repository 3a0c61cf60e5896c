// What drivers report that rxe does not.
#include "dataplane/framing/framer.h"

#include "tests/matchers/matchers.h"

namespace rdmad {
namespace {

TEST(Framer, NoFrameReachesPastItsSlot) {
  FrameLog log(Need(Mapping::Anonymous(256)), SlotLayout{.slot_bytes = 64, .slot_count = 4}, 1);
  Framer framer(log, {}, Engine::kVerbs, TransportType::kReliable);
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

TEST(Framer, APageThatPostedReceivesCanReachAgainIsDoubtedBeforeItIsPublished) {
  FrameLog log(Need(Mapping::Anonymous(1024)), SlotLayout{.slot_bytes = 64, .slot_count = 16}, 1,
               {.region = std::make_shared<Mapping>(Need(Mapping::Anonymous(256))),
                .bytes = 64,
                .count = 4});
  Framer framer(log, {.page_bits = BitField(7, 0)}, Engine::kVerbs, TransportType::kReliable);
  framer.page_guard().BeforePosting(4);
  for (uint32_t page = 0; page < 2; ++page) {
    framer.Enter(page, log.entry(page),
                 {.immediate = page, .has_immediate = true, .is_write = true}, 0, 0);
  }
  EXPECT_EQ(log.page_table().Look({0, 0}), PageState::kDoubted);
  EXPECT_EQ(log.page_table().Look({1, 64}), PageState::kUntouched);
}

}  // namespace
}  // namespace rdmad
