#include "dataplane/images/assembler.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <random>
#include <set>

#include "tests/matchers/matchers.h"

namespace rdmad::images {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr uint32_t kPayloadBytes = 8;
constexpr uint32_t kWindow = 4;
constexpr uint32_t kTimeoutTicks = 3;

// A packet of the detector that these tests describe. Each run has other pixels.
struct Sent {
  auto operator<=>(const Sent&) const = default;

  uint64_t number = 0;
  uint32_t index = 0;
  uint32_t run = 0;
};

uint64_t PixelsOf(const Sent& sent) {
  return (sent.number * 0x9e3779b97f4a7c15 + uint64_t{sent.index} * 0x10001 +
          sent.run * 0x777ULL) >>
         1;
}

struct Detector {
  uint32_t packets() const { return modules * packets_each; }
  uint64_t NumberAfter(uint64_t first, uint64_t steps) const {
    if (number_bytes == 8) return first + steps;
    return (first - skips_zero + steps) % ((uint64_t{1} << 8 * number_bytes) - skips_zero) +
           skips_zero;
  }
  bool Sends(uint32_t index) const { return index % packets_each >= unread; }

  ImageFormat Format() const {
    ImageFormat format{.header_bytes = 10,
                       .fields = {{.name = "number", .bytes = number_bytes, .little_endian = true},
                                  {.name = "packet", .offset = 8, .bytes = 1},
                                  {.name = "type", .offset = 9, .bytes = 1}},
                       .match = {{"type", 3}},
                       .frame = {.field = "number", .skips_zero = skips_zero, .may_skip = may_skip},
                       .axes = {{.field = "channel", .count = modules},
                                {.field = "packet", .count = packets_each}},
                       .packet_bytes = kPayloadBytes,
                       .fill = 0xff,
                       .drops_incomplete = drops_incomplete};
    if (unread > 0) format.readout = {unread, packets_each - unread, packets_each};
    return format;
  }

  uint32_t modules = 1;
  uint32_t packets_each = 4;
  uint32_t number_bytes = 8;
  // The first packets of each module, which its readout leaves out.
  uint32_t unread = 0;
  bool skips_zero = false;
  bool may_skip = false;
  bool drops_incomplete = false;
};

struct Picture {
  bool operator==(const Picture&) const = default;

  uint64_t number = 0;
  std::vector<uint64_t> pixels;
  std::vector<bool> mask;
  bool is_damaged = false;
  // Since the last one.
  uint64_t lost_before = 0;
  bool follows_restart = false;
};

void PrintTo(const Picture& it, std::ostream* out) {
  *out << it.number << " mask " << testing::PrintToString(it.mask) << " damaged " << it.is_damaged
       << " lost " << it.lost_before << " restart " << it.follows_restart;
}

// Each slot is an allocation of its own, so that a sanitizer sees a write outside it.
class Receiving final : public Outlet {
 public:
  explicit Receiving(const Detector& detector, bool can_wait = false)
      : detector_(detector),
        plan_(Need(Plan::Of(detector.Format(), {}))),
        assembler(plan_, {kWindow, kTimeoutTicks, can_wait}, *this) {}

  std::vector<std::byte> Wire(const Sent& sent) const {
    std::vector<std::byte> wire(10 + kPayloadBytes);
    const uint64_t pixels = PixelsOf(sent);
    std::memcpy(wire.data(), &sent.number, 8);
    wire[8] = static_cast<std::byte>(sent.index % detector_.packets_each);
    wire[9] = std::byte{3};
    std::memcpy(&wire[10], &pixels, 8);
    return wire;
  }
  bool Give(std::span<const std::byte> wire, uint32_t channel = 0) {
    return assembler.Take({.bytes = wire, .time_ns = 1, .channel = static_cast<uint8_t>(channel)});
  }
  bool Give(const Sent& sent) { return Give(Wire(sent), sent.index / detector_.packets_each); }
  void GiveImages(uint64_t first, uint64_t count, uint32_t run = 0) {
    for (uint64_t n = 0; n < count; ++n) {
      for (uint32_t i = 0; i < detector_.packets(); ++i)
        Give({detector_.NumberAfter(first, n), i, run});
    }
  }
  void FallSilent() {
    while (assembler.needs_ticks()) assembler.Tick();
  }

  std::vector<uint64_t> numbers() const {
    std::vector<uint64_t> found(pictures.size());
    std::ranges::transform(pictures, found.begin(), &Picture::number);
    return found;
  }
  const Tally& tally() const { return assembler.tally(); }
  uint64_t accounted_for() const {
    const Tally& t = tally();
    return t.packets.value() + t.duplicates.value() + t.late.value() + t.strays.value() +
           t.blocked.value() + t.ignored.value() + t.unmatched.value() + t.misfits.value();
  }
  std::string last_fault() const {
    EndpointStats stats;
    tally().AddTo(plan_, stats);
    return stats.image.value_or(ImageStats()).last_fault;
  }

 private:
  std::byte* TakeSlot() override {
    if (is_blocked) return nullptr;
    std::vector<std::byte> slot(plan_.image_bytes, std::byte{0xaa});
    std::byte* const start = slot.data();
    slots[start] = std::move(slot);
    EXPECT_LE(slots.size(), Assembler::SlotsFor(kWindow));
    return start;
  }
  void GiveBack(std::byte* slot) override { EXPECT_EQ(slots.erase(slot), 1); }
  uint64_t Publish(const Canvas& image, Integrity integrity) override {
    const ImageRecord record(plan_.record, image.record.data());
    Picture picture = std::exchange(next, {});
    picture.number = record.frame_number();
    picture.is_damaged = integrity == Integrity::kDamaged;
    picture.pixels.resize(detector_.packets());
    std::memcpy(picture.pixels.data(), image.state.slot, plan_.image_bytes);
    for (uint32_t i = 0; i < detector_.packets(); ++i) picture.mask.push_back(record.has_packet(i));
    GiveBack(image.state.slot);
    pictures.push_back(std::move(picture));
    return pictures.size() - 1;
  }
  const std::byte* BytesOf(uint64_t sequence) override {
    return std::as_bytes(std::span(pictures[sequence].pixels)).data();
  }
  void TellDropped(Drop why, uint64_t images) override {
    told.insert(why);
    next.lost_before += images;
  }
  void TellMissing(uint64_t images) override { next.lost_before += images; }
  void TellRestart() override { next.follows_restart = true; }

  const Detector detector_;
  const Plan plan_;

 public:
  Assembler assembler;
  bool is_blocked = false;
  std::map<std::byte*, std::vector<std::byte>> slots;
  std::vector<Picture> pictures;
  // What has been told since the last.
  Picture next;
  std::set<Drop> told;
};

// A network, and the model: an image is the set of its packets that came in time.
class Trial {
 public:
  explicit Trial(uint64_t seed) : random_(seed) {
    detector.modules = 1 + Below(3);
    detector.packets_each = 3 + Below(12);
    detector.number_bytes = std::array{1U, 2U, 8U}[Below(3)];
    detector.unread = Below(2);
    detector.skips_zero = detector.number_bytes < 8 && Below(2) == 0;
    detector.drops_incomplete = Below(4) == 0;
    // Near the wrap.
    uint64_t first = (detector.number_bytes == 8 ? 0 : 1 << 8 * detector.number_bytes) - 1;
    first -= Below(40);
    for (uint32_t run = 0, runs = 1 + Below(3); run < runs; ++run) AddRun(first, run);
  }

  Detector detector;
  // Nothing stands for a pause.
  std::vector<std::optional<Sent>> arrivals;
  std::vector<Picture> pictures;
  Picture next;
  uint64_t packets = 0, missing_packets = 0, duplicates = 0, late = 0, strays = 0;

 private:
  uint32_t Below(uint32_t limit) { return random_() % limit; }

  void AddRun(uint64_t first, uint32_t run) {
    const uint32_t count = 20 + Below(40);
    const uint32_t loss = Below(2) * Below(20);
    const uint32_t silent_module = Below(12);
    const uint32_t spread = 1 + Below(2) * Below(2000);
    // By the time, in thousandths of an image.
    std::multimap<uint32_t, Sent> timeline;
    if (run > 0) {
      next.follows_restart = true;
      if (Below(2) == 0) arrivals.emplace_back();
    }
    bool was_lost = false;
    for (uint32_t n = 0; n < count; ++n) {
      // Losses near either end cannot be told from a shorter run.
      const bool is_inside = n > 1 && n + 3 * kWindow < count;
      was_lost = is_inside && !was_lost && Below(100) < loss;
      const uint64_t number = detector.NumberAfter(first, n);
      Picture picture{number, std::vector(detector.packets(), UINT64_MAX),
                      std::vector<bool>(detector.packets())};
      for (uint32_t i = 0; i < detector.packets() && !was_lost; ++i) {
        if (!detector.Sends(i)) continue;
        const Sent sent{number, i, run};
        const bool is_first = i == detector.unread;
        const bool is_silent = silent_module > 0 && i / detector.packets_each == silent_module;
        if (is_silent || (is_inside && !is_first && Below(100) < loss)) {
          picture.is_damaged = true;
          ++missing_packets;
          if (is_inside && !is_silent && Below(8) == 0) {
            timeline.emplace((n + 2 * kWindow + 2) * 1000, sent);
            ++late;
          }
          continue;
        }
        const uint32_t time = n * 1000 + (n == 0 && is_first && run > 0 ? 0 : 1 + Below(spread));
        timeline.emplace(time, sent);
        picture.pixels[i] = PixelsOf(sent);
        picture.mask[i] = true;
        ++packets;
        if (is_inside && Below(300) < loss) {
          timeline.emplace(time + Below(300), sent);
          ++duplicates;
        }
      }
      if (is_inside && n % 16 == 0 && Below(2) == 0) {
        timeline.emplace(n * 1000, Sent{detector.NumberAfter(number, 90), detector.unread, run});
        ++strays;
      }
      Expect(std::move(picture), was_lost);
    }
    for (const auto& [time, sent] : timeline) arrivals.emplace_back(sent);
  }

  void Expect(Picture picture, bool is_lost) {
    if (is_lost || (picture.is_damaged && detector.drops_incomplete)) {
      ++next.lost_before;
      return;
    }
    picture.lost_before = next.lost_before;
    picture.follows_restart = next.follows_restart;
    next = {};
    pictures.push_back(std::move(picture));
  }

  std::mt19937_64 random_;
};

TEST(Assembler, GivesWhatTheModelGives) {
  for (uint64_t seed = 0; seed < Count(500, 50'000); ++seed) {
    SCOPED_TRACE(seed);
    const Trial trial(seed);
    Receiving it(trial.detector);
    for (const std::optional<Sent>& sent : trial.arrivals) {
      if (sent) {
        it.Give(*sent);
      } else {
        it.FallSilent();
      }
    }
    it.FallSilent();
    for (size_t i = 0; i < std::min(it.pictures.size(), trial.pictures.size()); ++i) {
      ASSERT_EQ(it.pictures[i], trial.pictures[i]) << "image " << i;
    }
    ASSERT_EQ(it.pictures.size(), trial.pictures.size());
    ASSERT_EQ(it.next, trial.next);
    const Tally& tally = it.tally();
    ASSERT_THAT((std::array{tally.packets.value(), tally.missing_packets.value(),
                            tally.duplicates.value(), tally.late.value(), tally.strays.value()}),
                ElementsAre(trial.packets, trial.missing_packets, trial.duplicates, trial.late,
                            trial.strays));
    ASSERT_THAT(it.slots, IsEmpty());
  }
}

TEST(Assembler, InAnyChaosEachPacketIsCountedOnceAndLiesOnlyInItsPlace) {
  for (uint64_t seed = 0; seed < Count(300, 30'000); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937_64 random(seed);
    const Detector detector{.packets_each = static_cast<uint32_t>(1 + random() % 5),
                            .number_bytes = 1};
    Receiving it(detector);
    const uint64_t span = 2 + random() % 255;
    constexpr uint64_t kCount = 500;
    for (uint64_t i = 0; i < kCount; ++i) {
      if (random() % 20 == 0) it.assembler.Tick();
      if (random() % 30 == 0) it.is_blocked = random() % 3 == 0;
      it.Give({(i / 8 + random() % span) % 256,
               static_cast<uint32_t>(random() % detector.packets()),
               static_cast<uint32_t>(seed % 2 * (random() % 2))});
    }
    it.FallSilent();
    ASSERT_EQ(it.accounted_for(), kCount);
    ASSERT_THAT(it.slots, IsEmpty());
    for (const Picture& picture : it.pictures) {
      for (uint32_t i = 0; i < detector.packets(); ++i) {
        ASSERT_TRUE(picture.mask[i] ? picture.pixels[i] == PixelsOf({picture.number, i, 0}) ||
                                          picture.pixels[i] == PixelsOf({picture.number, i, 1})
                                    : picture.pixels[i] == UINT64_MAX && picture.is_damaged);
      }
    }
  }
}

TEST(Assembler, AWholeImageComesWithItsLastPacketAndAnIncompleteOneAfterTheTimeout) {
  Receiving it({});
  it.GiveImages(6, 1);
  it.FallSilent();
  it.pictures.clear();
  it.GiveImages(7, 1);
  EXPECT_THAT(it.numbers(), ElementsAre(7));
  it.Give({8, 2});
  for (uint32_t i = 0; i < kTimeoutTicks; ++i) it.assembler.Tick();
  EXPECT_THAT(it.numbers(), ElementsAre(7));
  it.assembler.Tick();
  ASSERT_THAT(it.numbers(), ElementsAre(7, 8));
  EXPECT_THAT(it.pictures[1].mask, ElementsAre(false, false, true, false));
  EXPECT_FALSE(it.assembler.needs_ticks());
}

TEST(Assembler, DuplicatesDoNotCompleteAnImage) {
  Receiving it({});
  for (const uint32_t index : {0, 1, 1, 2, 2}) it.Give({1, index});
  EXPECT_THAT(it.pictures, IsEmpty());
  EXPECT_EQ(it.tally().duplicates.value(), 2);
}

TEST(Assembler, AStrayNumberLeavesTheOpenImagesAlone) {
  for (const uint64_t stray : {uint64_t{3}, uint64_t{1} << 40}) {
    Receiving it({});
    it.GiveImages(1000, 1);
    it.Give({1001, 0});
    it.Give({stray, 1});
    for (const uint32_t index : {1, 2, 3}) it.Give({1001, index});
    it.GiveImages(1002, 1);
    it.FallSilent();
    EXPECT_THAT(it.numbers(), ElementsAre(1000, 1001, 1002));
    EXPECT_EQ(it.tally().strays.value(), 1);
    EXPECT_EQ(it.tally().damaged.value() + it.tally().missing_images.value(), 0);
  }
}

TEST(Assembler, ALeapThatTheStreamFollowsIsALossUnlessTheSenderMaySkip) {
  for (const bool may_skip : {false, true}) {
    Receiving it({.may_skip = may_skip});
    it.GiveImages(1, 2);
    it.GiveImages(5000, 2);
    it.FallSilent();
    ASSERT_THAT(it.numbers(), ElementsAre(1, 2, 5000, 5001));
    EXPECT_EQ(it.pictures[2].lost_before, may_skip ? 0 : 4997);
  }
}

TEST(Assembler, RunsOfAnyLengthThatUseTheSameNumbersAreAllKept) {
  for (const uint32_t packets : {1, 2, 16}) {
    for (const uint64_t length : {1, 2, 5, 100}) {
      for (const bool pauses : {false, true}) {
        SCOPED_TRACE(testing::Message() << packets << " " << length << " " << pauses);
        Receiving it({.packets_each = packets});
        for (uint32_t run = 0; run < 3; ++run) {
          // After a pause, even with the same pixels.
          it.GiveImages(1, length, pauses ? 0 : run);
          if (pauses) it.FallSilent();
        }
        it.FallSilent();
        EXPECT_EQ(it.pictures.size(), 3 * length);
        EXPECT_EQ(it.tally().restarts.value(), 2);
        EXPECT_EQ(it.tally().damaged.value() + it.tally().missing_images.value(), 0);
      }
    }
  }
}

void ExpectEachWholeImageIsOfOneRun(const Receiving& it) {
  for (const Picture& picture : it.pictures) {
    std::set<bool> runs;
    for (uint32_t i = 0; i < picture.pixels.size(); ++i)
      runs.insert(picture.pixels[i] == PixelsOf({picture.number, i, 0}));
    EXPECT_TRUE(picture.is_damaged || runs.size() == 1) << picture.number;
  }
}

TEST(Assembler, ARunThatStartsWhileAnImageOfItsNumberIsOpenIsNotMixedIntoAWholeOne) {
  for (const uint32_t hole : {0, 1, 2, 3}) {
    for (const uint32_t length : {1, 3}) {
      SCOPED_TRACE(testing::Message() << hole << " " << length);
      Receiving it({});
      it.GiveImages(0, 1);
      it.FallSilent();
      for (uint32_t index = 0; index < 4; ++index) {
        if (index != hole) it.Give({1, index, 0});
      }
      it.GiveImages(2, length - 1);
      it.GiveImages(1, length, 1);
      it.FallSilent();
      EXPECT_EQ(it.pictures.size(), 1 + 2 * length);
      ExpectEachWholeImageIsOfOneRun(it);
    }
  }
}

TEST(Assembler, AModuleThatLagsThroughARestartLeavesNothingInTheNewRun) {
  Receiving it({.modules = 2});
  it.GiveImages(1, 3);
  it.FallSilent();
  it.GiveImages(4, 1);
  for (const uint32_t module : {0, 1}) {
    for (const auto& [number, run] : {std::pair(5U, 0U), {6, 0}, {1, 1}, {2, 1}}) {
      for (uint32_t i = 0; i < 4; ++i) it.Give({number, 4 * module + i, run});
    }
  }
  it.GiveImages(3, 5, 1);
  it.FallSilent();
  EXPECT_THAT(it.numbers(), ElementsAre(1, 2, 3, 4, 5, 6, 1, 2, 3, 4, 5, 6, 7));
  EXPECT_EQ(it.tally().damaged.value(), 2);
  ExpectEachWholeImageIsOfOneRun(it);
}

TEST(Assembler, ARunThatStartsInsideAnEarlierLeapIsKept) {
  Receiving it({});
  for (const uint64_t first : {1, 1000, 100}) {
    it.GiveImages(first, 3);
    it.FallSilent();
  }
  EXPECT_THAT(it.numbers(), ElementsAre(1, 2, 3, 1000, 1001, 1002, 100, 101, 102));
}

TEST(Assembler, AStrayJustAheadOfASlowSenderCostsNoImage) {
  Receiving it({});
  it.GiveImages(1, 1);
  it.Give({4, 0, 9});
  for (uint64_t number = 2; number < 6; ++number) {
    it.FallSilent();
    it.GiveImages(number, 1);
  }
  EXPECT_THAT(it.numbers(), ElementsAre(1, 2, 3, 4, 5));
  EXPECT_EQ(it.tally().damaged.value() + it.tally().missing_images.value(), 0);
}

TEST(Assembler, TheVeryFirstImagesMayBeReorderedToo) {
  Receiving it({});
  for (const uint64_t number : {2, 3, 1}) it.GiveImages(number, 1);
  it.FallSilent();
  EXPECT_THAT(it.numbers(), ElementsAre(1, 2, 3));
}

TEST(Assembler, WithoutASlotAnImageIsLostOrItsSenderWaits) {
  Receiving lossy({});
  lossy.GiveImages(1, 1);
  lossy.FallSilent();
  lossy.is_blocked = true;
  lossy.GiveImages(2, 2);
  lossy.is_blocked = false;
  lossy.GiveImages(4, 1);
  ASSERT_THAT(lossy.numbers(), ElementsAre(1, 4));
  EXPECT_EQ(lossy.pictures[1].lost_before, 2);
  EXPECT_THAT(lossy.told, ElementsAre(Drop::kReaderBlocking));

  Receiving patient({}, /*can_wait=*/true);
  patient.is_blocked = true;
  EXPECT_FALSE(patient.Give({1, 0}));
  patient.is_blocked = false;
  patient.GiveImages(1, 1);
  patient.FallSilent();
  EXPECT_THAT(patient.numbers(), ElementsAre(1));
  EXPECT_EQ(patient.accounted_for(), 4);
}

TEST(Assembler, SaysWhichFieldOfAPacketIsWrongAndWhatItHolds) {
  Receiving it({.unread = 1});
  const auto fault_with = [&](size_t offset, uint8_t value, size_t length = 18) {
    std::vector<std::byte> wire = it.Wire({1, 1});
    wire[offset] = std::byte{value};
    wire.resize(length);
    it.Give(wire);
    return it.last_fault();
  };
  EXPECT_EQ(fault_with(9, 5), "type is 5 (0x5), and the description has 3");
  EXPECT_EQ(fault_with(8, 4), "packet is 4, and the description has 0 to 3");
  EXPECT_EQ(fault_with(8, 0), "it is packet 0 of the image, which is not in the readout");
  EXPECT_EQ(fault_with(8, 3, 19), "its payload has 9 bytes, and packet 3 of the image has 8");
  EXPECT_EQ(fault_with(8, 3, 9), "it has 9 bytes, too few for the header");
  EXPECT_EQ(it.accounted_for(), 5);
  EXPECT_THAT(it.slots, IsEmpty());
}

}  // namespace
}  // namespace rdmad::images
