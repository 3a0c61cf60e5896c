#include "dataplane/images/assembler.h"

#include <algorithm>
#include <cstring>

namespace rdmad::images {
namespace {

// A wrong guess costs a second copy of a whole batch.
constexpr uint32_t kStreakToTrust = 64;
// The first may come at once.
constexpr uint32_t kTicksOfDoubt = 2;
// Below these, a system call for each run, or a second buffer for each packet, outweighs a copy.
constexpr uint64_t kShortestForeseenRun = 16;
constexpr uint64_t kSmallestForeseenBytes = 2048;

}  // namespace

Assembler::Assembler(const Plan& plan, const Options& options, Outlet& outlet)
    : plan_(plan),
      options_(options),
      outlet_(outlet),
      locator_(plan),
      history_(plan),
      quiet_ticks_(options.timeout_ticks + 1) {
  const uint64_t count = SlotsFor(options.window);
  for (uint64_t i = 0; i < count; ++i) spare_.push_back(&canvases_.emplace_back(plan));
  open_.reserve(count);
  candidates_.reserve(count);
}

Canvas* Assembler::Find(const Canvases& canvases, uint64_t number) {
  for (auto canvas = canvases.rbegin(); canvas != canvases.rend(); ++canvas) {
    if ((*canvas)->state.number == number) return *canvas;
  }
  return nullptr;
}

bool Assembler::Take(const Packet& packet) {
  Piece piece;
  const Locator::Verdict verdict = locator_.Locate(packet, piece);
  return TakeLocated(packet, piece, verdict);
}

size_t Assembler::TakeRun(const Packet& run, size_t packet_bytes) {
  Packet packet = run;
  std::span<const std::byte> rest = run.bytes;
  size_t count = 0;
  do {
    packet.bytes = rest.first(std::min(rest.size(), std::max<size_t>(packet_bytes, 1)));
    rest = rest.subspan(packet.bytes.size());
    Piece piece;
    const Locator::Verdict verdict = locator_.Locate(packet, piece);
    TakeLocated(packet, piece, verdict);
    const size_t followers =
        verdict == Locator::Verdict::kPiece ? TakeFollowers(packet, piece, rest) : 0;
    rest = rest.subspan(followers * packet_bytes);
    count += 1 + followers;
  } while (!rest.empty());
  return count;
}

size_t Assembler::TakeFollowers(const Packet& packet, const Piece& piece,
                                std::span<const std::byte> rest) {
  const size_t stride = packet.bytes.size();
  const size_t count = locator_.CountFollowers(piece, rest, stride);
  Canvas* const canvas = count > 0 ? Find(open_, piece.number) : nullptr;
  Track& track = tracks_[packet.channel];
  if (canvas == nullptr || canvas->state.slot == nullptr || track.number != piece.number ||
      track.index != piece.index + 1 || track.old_run_end || canvas->state.idle_ticks != 0 ||
      canvas->state.overtaken != 0 || !candidates_.empty()) {
    return 0;
  }
  const size_t bytes = piece.payload.size();
  const uint32_t start = piece.offset + bytes;
  if (canvas->coverage.AddRange(start, start + count * bytes) != Coverage::Added::kNew) return 0;
  std::byte* const place = canvas->state.slot + start;
  for (size_t i = 0; i < count; ++i)
    std::memcpy(place + i * bytes, &rest[(i + 1) * stride - bytes], bytes);
  canvas->state.packets += count;
  const auto block_bytes = static_cast<uint32_t>(plan_.axes.back().stride_bytes);
  track.index = piece.index + 1 +
                (piece.offset + count * bytes - plan_.places[piece.index].offset) / block_bytes;
  tally_.by_channel[packet.channel].Add(count);
  if (canvas->is_complete() || open_.size() > options_.window) Advance();
  return count;
}

bool Assembler::TakeLocated(const Packet& packet, const Piece& piece, Locator::Verdict verdict) {
  tally_.by_channel[packet.channel].Add();
  switch (verdict) {
    case Locator::Verdict::kPiece:
      quiet_ticks_ = 0;
      return TakePiece(packet, piece);
    case Locator::Verdict::kNoImage:
      TakeNumber(piece);
      [[fallthrough]];
    case Locator::Verdict::kIgnored:
      tally_.ignored.Add();
      break;
    case Locator::Verdict::kFault:
      tally_.NoteFault(locator_.fault(), packet.time_ns);
      if (!locator_.fault().is_foreign()) outlet_.TellDropped(Drop::kMisfitPacket, 0);
  }
  return true;
}

// NOLINTNEXTLINE(misc-no-recursion): TakeBehind calls it once after a restart.
bool Assembler::TakePiece(const Packet& packet, const Piece& piece) {
  Track& track = tracks_[packet.channel];
  if (track.old_run_end && IsOfOldRun(track, piece)) [[unlikely]] {
    tally_.late.Add();
    return true;
  }
  Canvas* canvas = Find(open_, piece.number);
  if (canvas == nullptr) [[unlikely]] {
    if (IsBehind(piece.number)) return TakeBehind(packet, piece, false);
    DropCandidates();
    canvas = Begin(packet, piece);
    if (canvas == nullptr) return false;
    Open(*canvas);
  } else if (!canvas->state.is_image) [[unlikely]] {
    return TakeBehind(packet, piece, true);
  }
  const uint32_t packets_before = canvas->state.packets;
  if (!Paint(*canvas, packet, piece)) [[unlikely]] {
    canvas->state.is_disputed = true;
    return TakeBehind(packet, piece, true);
  }
  if (packets_before > 0 && canvas->state.packets > packets_before && StepsBack(track, piece))
    canvas->state.has_stepped_back = true;
  Follow(packet.channel, piece);
  if (canvas->is_complete() || open_.size() > options_.window) Advance();
  return true;
}

void Assembler::TakeNumber(const Piece& piece) {
  if (Find(open_, piece.number) != nullptr || IsBehind(piece.number)) return;
  DropCandidates();
  Canvas& canvas = *spare_.back();
  spare_.pop_back();
  canvas.state = {.number = piece.number, .is_image = false};
  canvas.coverage.Clear();
  quiet_ticks_ = 0;
  Open(canvas);
  Advance();
}

Canvas* Assembler::Begin(const Packet& packet, const Piece& piece) {
  std::byte* const slot = outlet_.TakeSlot();
  if (slot == nullptr && options_.can_wait) return nullptr;
  Canvas& canvas = *spare_.back();
  spare_.pop_back();
  canvas.state = {.number = piece.number, .slot = slot, .time_ns = packet.time_ns};
  if (packet.source != nullptr) canvas.state.source = packet.source->AsSource();
  canvas.coverage.Clear();
  locator_.WriteRecord(packet, piece, canvas.record);
  return &canvas;
}

void Assembler::Insert(Canvas& canvas, Canvases& canvases) const {
  auto place = canvases.end();
  while (place != canvases.begin() &&
         plan_.Distance((*std::prev(place))->state.number, canvas.state.number) < 0) {
    --place;
  }
  canvases.insert(place, &canvas);
}

void Assembler::Open(Canvas& canvas) {
  was_silent_ = false;
  for (size_t i = open_.size(); i-- > 0 && IsFar(canvas.state.number, open_[i]->state.number);) {
    if (++open_[i]->state.overtaken >= std::max(options_.window, 2U)) DropStray(i);
  }
  Insert(canvas, open_);
  if (&canvas != open_.back()) return;
  for (Canvas* each : open_) each->state.has_stepped_back = false;
}

bool Assembler::Paint(Canvas& canvas, const Packet& packet, const Piece& piece) {
  Canvas::State& state = canvas.state;
  const std::span<const std::byte> payload = piece.payload;
  const Coverage::Added added = canvas.coverage.Add(piece);
  if (added == Coverage::Added::kNew) [[likely]] {
    if (state.slot != nullptr && packet.in_place == nullptr) {
      std::memcpy(state.slot + piece.offset, payload.data(), payload.size());
    }
    ++state.packets;
    state.idle_ticks = state.overtaken = 0;
    state.is_verified &= packet.is_verified;
    state.may_be_mixed |= !candidates_.empty();
  } else if (added == Coverage::Added::kTooScattered) {
    tally_.NoteFault({Fault::Kind::kLength, piece.index, payload.size()}, packet.time_ns);
  } else if (state.slot == nullptr ||
             (canvas.coverage.Has(piece) &&
              std::memcmp(state.slot + piece.offset, payload.data(), payload.size()) == 0)) {
    tally_.duplicates.Add();
  } else {
    return false;
  }
  return true;
}

bool Assembler::IsForeseeable(uint32_t index) const {
  return index % static_cast<uint32_t>(plan_.axes.back().count) != 0 && plan_.IsExpected(index);
}

void Assembler::Follow(uint8_t channel, const Piece& piece) {
  Track& track = tracks_[channel];
  const bool is_foreseen =
      !track.is_known || (track.number == piece.number && track.index == piece.index);
  track.number = piece.number;
  track.index = piece.index + 1;
  track.is_known = IsForeseeable(track.index);
  track.streak = is_foreseen ? std::min(track.streak + 1, kStreakToTrust) : 0;
}

std::optional<size_t> Assembler::Foresee(uint8_t channel,
                                         std::span<std::span<std::byte>> places) const {
  const Track& track = tracks_[channel];
  const Plan::Axis& axis = plan_.axes.back();
  if (track.streak < kStreakToTrust || plan_.format.spead || plan_.takes_offsets() ||
      plan_.payload_offset < plan_.record.header_bytes || axis.count < kShortestForeseenRun ||
      axis.stride_bytes < kSmallestForeseenBytes) {
    return std::nullopt;
  }
  if (!track.is_known) return 0;
  const Canvas* const canvas = Find(open_, track.number);
  if (canvas == nullptr || canvas->state.slot == nullptr) return std::nullopt;
  size_t count = 0;
  for (uint32_t index = track.index;
       count < places.size() && IsForeseeable(index) && !canvas->coverage.HasPacket(index);
       ++index) {
    places[count++] = {canvas->state.slot + plan_.places[index].offset, plan_.places[index].bytes};
  }
  return count;
}

bool Assembler::TakeInPlace(const Packet& packet) {
  const Track& track = tracks_[packet.channel];
  Piece piece;
  if (locator_.Locate(packet, piece) != Locator::Verdict::kPiece || piece.number != track.number ||
      piece.index != track.index) {
    return false;
  }
  quiet_ticks_ = 0;
  tally_.uncopied.Add();
  tally_.by_channel[packet.channel].Add();
  return TakePiece(packet, piece);
}

bool Assembler::IsDue(const Canvas& first) const {
  const Canvas::State& state = first.state;
  // Only later packets can show whether an image comes before the very first, or whether a new run
  // has filled holes.
  const bool is_in_doubt = (!last_ && tally_.restarts.value() == 0) || state.has_stepped_back ||
                           (state.may_be_mixed && !candidates_.empty());
  return first.is_complete() && (!is_in_doubt || state.idle_ticks >= kTicksOfDoubt) &&
         (!last_ || plan_.format.frame.may_skip || plan_.Distance(*last_, state.number) == 1);
}

void Assembler::Advance() {
  while (!open_.empty()) {
    const size_t size = open_.size();
    const bool has_outlier =
        size > 1 && IsFar(open_[size - 2]->state.number, open_[size - 1]->state.number);
    if (!IsDue(*open_.front()) && size - has_outlier <= options_.window) return;
    CloseFirst();
  }
}

void Assembler::Tick() {
  if (++quiet_ticks_ > options_.timeout_ticks) return Finish();
  for (Canvas* canvas : open_) ++canvas->state.idle_ticks;
  while (!open_.empty() && open_.front()->state.idle_ticks > options_.timeout_ticks) CloseFirst();
  Advance();
}

void Assembler::Finish() {
  if (HasRestarted(true)) Restart();
  DropCandidates();
  while (!open_.empty()) CloseFirst();
  quiet_ticks_ = options_.timeout_ticks + 1;
  was_silent_ = true;
  tracks_ = {};
}

bool Assembler::IsStray(size_t index) const {
  const Canvas& canvas = *open_[index];
  const uint64_t number = canvas.state.number;
  const bool is_last = index + 1 == open_.size();
  const bool is_alone = (is_last || IsFar(number, open_[index + 1]->state.number)) &&
                        (last_ ? IsFar(*last_, number) : !is_last);
  const bool is_slight =
      canvas.state.packets == 1 && (canvas.state.overtaken > 0 || !canvas.coverage.is_complete());
  // Closing it would make late ones of the images that a slow sender has yet to send.
  const bool is_ahead =
      is_last && last_ && !plan_.format.frame.may_skip && plan_.Distance(*last_, number) > 1;
  return (is_slight && is_ahead) ||
         (is_alone && (is_slight || !canvas.state.is_image || canvas.state.overtaken > 1));
}

void Assembler::DropStray(size_t index) {
  Canvas& canvas = *open_[index];
  open_.erase(open_.begin() + static_cast<ptrdiff_t>(index));
  tally_.strays.Add(canvas.state.packets);
  // Otherwise the stream has gone on without it.
  if (canvas.state.overtaken == 0 || canvas.state.packets > 1) {
    outlet_.TellDropped(Drop::kStrayPacket, 0);
  }
  Recycle(canvas);
}

void Assembler::CloseFirst() {
  if (IsStray(0)) return DropStray(0);
  Canvas& canvas = *open_.front();
  open_.erase(open_.begin());
  const uint64_t number = canvas.state.number;
  const int64_t step = last_ ? plan_.Distance(*last_, number) : 1;
  // A narrow number that starts again can look like a leap forward.
  if (step <= 0 || (step > int64_t{History::kLength} && plan_.FrameNumberOf(number) <= 1)) {
    history_.Clear();
    tally_.restarts.Add();
    outlet_.TellRestart();
  } else if (step > 1 && !plan_.format.frame.may_skip) {
    tally_.gaps.Add();
    tally_.missing_images.Add(step - 1);
    outlet_.TellMissing(step - 1);
  }
  last_ = number;
  if (canvas.state.is_image) Deliver(canvas);
  Recycle(canvas);
}

void Assembler::Deliver(Canvas& canvas) {
  Canvas::State& state = canvas.state;
  const bool is_whole = canvas.coverage.is_complete() && !state.is_disputed;
  const bool is_kept = state.slot != nullptr && (is_whole || !plan_.format.drops_incomplete);
  canvas.coverage.Settle([&](uint32_t offset, uint32_t bytes) {
    if (is_kept) std::memset(state.slot + offset, static_cast<int>(plan_.format.fill), bytes);
  });
  usual_packets_ = std::max(usual_packets_, state.packets);
  (state.slot != nullptr ? tally_.packets : tally_.blocked).Add(state.packets);
  tally_.missing_packets.Add(canvas.coverage.missing_count());
  const std::span<const uint64_t> mask = canvas.coverage.mask();
  std::optional<uint64_t> sequence;
  if (is_kept) {
    std::memcpy(&canvas.record[plan_.record.mask_offset()], mask.data(), mask.size_bytes());
    tally_.damaged.Add(!is_whole);
    sequence = outlet_.Publish(canvas, !is_whole           ? Integrity::kDamaged
                                       : state.is_verified ? Integrity::kVerified
                                                           : Integrity::kUnknown);
    state.slot = nullptr;
  } else {
    tally_.incomplete_images.Add(state.slot != nullptr);
    outlet_.TellDropped(state.slot != nullptr ? Drop::kIncompleteImage : Drop::kReaderBlocking, 1);
  }
  history_.Add(state.number, sequence, mask);
}

void Assembler::Recycle(Canvas& canvas) {
  if (canvas.state.slot != nullptr) outlet_.GiveBack(canvas.state.slot);
  spare_.push_back(&canvas);
}

}  // namespace rdmad::images
