// Packets, for the description of each shipped profile. The first byte chooses that, and then each
// packet has two bytes for its length, one for its channel and fate, and a header after its length.
// Those of one length and channel are also taken as runs, which must give the same images.
#include <map>

#include "dataplane/images/assembler.h"
#include "profiles/formats.h"
#include "profiles/profiles.h"
#include "tests/fuzz/require.h"

namespace rdmad::images {
namespace {

Plan PlanOf(const std::string& profile, const std::map<std::string, uint64_t>& parameters) {
  v1::CreateEndpointRequest request;
  request.set_profile(profile);
  request.mutable_parameters()->insert(parameters.begin(), parameters.end());
  request.add_destinations("127.0.0.1:1");
  request = profiles::Apply(request).value().request;
  return Plan::Of(profiles::ParseImage(request.image()).value(),
                  profiles::ParseArray(request.dtype(), request.shape()).value())
      .value();
}

// Each slot is an allocation of its own, so that a write outside it is seen.
class Slots final : public Outlet {
 public:
  explicit Slots(uint32_t bytes) : bytes_(bytes) {}

  std::byte* TakeSlot() override {
    if (is_blocked) return nullptr;
    std::vector<std::byte> slot(bytes_);
    std::byte* const start = slot.data();
    open[start] = std::move(slot);
    return start;
  }
  void GiveBack(std::byte* slot) override { Require(open.erase(slot) == 1); }
  uint64_t Publish(const Canvas& image, Integrity /*integrity*/) override {
    last_ = std::move(open.at(image.state.slot));
    GiveBack(image.state.slot);
    for (const auto* bytes : {&std::as_const(last_), &image.record}) {
      digests.push_back(std::hash<std::string_view>()(
          {reinterpret_cast<const char*>(bytes->data()), bytes->size()}));
    }
    return count_++;
  }
  const std::byte* BytesOf(uint64_t sequence) override {
    return sequence + 1 == count_ ? last_.data() : nullptr;
  }
  void TellDropped(Drop /*why*/, uint64_t /*images*/) override {}
  void TellMissing(uint64_t images) override { Require(images > 0); }
  void TellRestart() override {}

  bool is_blocked = false;
  std::vector<size_t> digests;
  std::map<std::byte*, std::vector<std::byte>> open;

 private:
  const uint32_t bytes_;
  uint64_t count_ = 0;
  std::vector<std::byte> last_;
};

struct Run {
  size_t length = 0;
  uint8_t fate = 0;
  size_t count = 0;
  std::vector<uint8_t> bytes;
};

std::vector<Run> RunsIn(std::span<const uint8_t> input, const Plan& plan) {
  std::vector<Run> runs;
  while (input.size() >= 4) {
    // Mostly the right length, or few packets would get as far as their places.
    const size_t length =
        input[0] < 64 ? size_t{input[0]} << 8 | input[1] : plan.longest_packet_bytes();
    if (runs.empty() || runs.back().length != length || runs.back().fate != input[2] || length == 0)
      runs.push_back({length, input[2]});
    const auto header = input.subspan(4, std::min<size_t>(input[3], input.size() - 4));
    Run& run = runs.back();
    run.bytes.insert(run.bytes.end(), header.begin(), header.end());
    ++run.count;
    run.bytes.resize(run.count * length, run.count);
    input = input.subspan(4 + header.size());
  }
  return runs;
}

std::vector<size_t> Assemble(const Plan& plan, std::span<const Run> runs, bool singly) {
  Slots slots(plan.image_bytes);
  Assembler assembler(plan, {.window = 2, .timeout_ticks = 1}, slots);
  uint64_t count = 0;
  for (const Run& run : runs) {
    if (run.fate >= 240) assembler.Tick();
    slots.is_blocked = run.fate % 64 >= 60;
    count += run.count;
    const size_t step = singly ? 1 : run.count;
    for (size_t i = 0; i < run.count; i += step) {
      // Of just its size, so that a read outside it is seen.
      const auto part =
          std::as_bytes(std::span(run.bytes)).subspan(i * run.length, step * run.length);
      const std::vector<std::byte> bytes(part.begin(), part.end());
      const Packet packet{
          .bytes = bytes, .time_ns = 1, .channel = static_cast<uint8_t>(run.fate % 2)};
      Require(singly ? assembler.Take(packet) : assembler.TakeRun(packet, run.length) == step);
    }
  }
  assembler.Finish();
  EndpointStats stats;
  const Tally& tally = assembler.tally();
  tally.AddTo(plan, stats);
  Require(slots.open.empty());
  Require(count == tally.packets.value() + tally.duplicates.value() + tally.late.value() +
                       tally.strays.value() + tally.blocked.value() + tally.ignored.value() +
                       tally.unmatched.value() + tally.misfits.value());
  slots.digests.push_back(tally.packets.value());
  return slots.digests;
}

}  // namespace
}  // namespace rdmad::images

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using rdmad::images::PlanOf;
  static const std::array kPlans = {
      PlanOf("spead", {{"heap_bytes", 100}, {"block_bytes", 16}}),
      PlanOf("gvsp", {{"width", 10}, {"height", 5}, {"packet_size", 52}}),
      PlanOf("gvsp", {{"width", 8}, {"height", 2}, {"packet_size", 64}, {"extended", 1}}),
      PlanOf("vdif",
             {{"frames_per_second", 4}, {"frames", 2}, {"payload_bytes", 8}, {"threads", 2}}),
      PlanOf("ska-pst", {{"channels", 48}, {"steps", 2}, {"whole_packets", 1}}),
      PlanOf("eiger", {{"bits", 4}, {"rows", 32}}),
      PlanOf("moench", {{"rows", 16}}),
      PlanOf("jungfrau", {{"rows", 8}})};
  if (size == 0) return 0;
  const auto& plan = kPlans[data[0] % kPlans.size()];
  const auto runs = rdmad::images::RunsIn({data + 1, size - 1}, plan);
  rdmad::Require(Assemble(plan, runs, /*singly=*/true) == Assemble(plan, runs, /*singly=*/false));
  return 0;
}
