// How an Assembler tells a sender that has started again from packets that are late or repeated.
#include <algorithm>
#include <cstring>

#include "dataplane/images/assembler.h"

namespace rdmad::images {
namespace {

// A network seldom repeats so many in a row, long after the originals.
constexpr uint32_t kRepeatsOfANewRun = 8;

}  // namespace

bool Assembler::StepsBack(const Track& track, const Piece& piece) const {
  if (track.number == piece.number) return piece.index + 1 < track.index;
  return track.index > 0 && plan_.Distance(track.number, piece.number) < 0;
}

// Otherwise a module that lags would begin images that the new run completes.
bool Assembler::IsOfOldRun(Track& track, const Piece& piece) const {
  const uint64_t end = track.old_run_end.value_or(0);
  const bool repeats = track.number == piece.number && piece.index < track.index;
  if (StepsBack(track, piece) || repeats || plan_.Distance(piece.number, end) < 0 ||
      IsFar(piece.number, end)) {
    track.old_run_end.reset();
    return false;
  }
  track.number = piece.number;
  track.index = piece.index + 1;
  return true;
}

// NOLINTNEXTLINE(misc-no-recursion): after a restart there is no candidate.
bool Assembler::TakeBehind(const Packet& packet, const Piece& piece, bool disputes) {
  tracks_[packet.channel].has_candidate = true;
  Canvas* canvas = Find(candidates_, piece.number);
  if (canvas == nullptr) {
    if (candidates_.size() == options_.window) {
      // A network does not repeat a whole window's images, with nothing new between them.
      size_t unexplained = 0;
      for (const Canvas* each : candidates_) unexplained += each->state.likeness.unexplained();
      if (unexplained >= candidates_.size() + (candidates_.size() <= 2) || HasRestarted(true)) {
        Restart();
        return TakePiece(packet, piece);
      }
      DropCandidate(*candidates_.front());
      candidates_.erase(candidates_.begin());
    }
    canvas = Begin(packet, piece);
    if (canvas == nullptr) return false;
    Insert(*canvas, candidates_);
  }
  const uint32_t packets_before = canvas->state.packets;
  if (!Paint(*canvas, packet, piece)) {
    // So the number stands for more than one image.
    if (HasRestarted(true)) {
      Restart();
    } else {
      std::erase(candidates_, canvas);
      DropCandidate(*canvas);
    }
    return TakePiece(packet, piece);
  }
  if (canvas->state.packets == packets_before) return true;
  if (disputes) {
    ++canvas->state.likeness.different;
  } else {
    Compare(piece, canvas->state.likeness);
  }
  if (HasRestarted(false)) Restart();
  return true;
}

void Assembler::Compare(const Piece& piece, Canvas::Likeness& likeness) {
  const History::Entry* const entry = history_.Find(piece.number);
  if (entry == nullptr) {
    const History::Entry* const oldest = history_.oldest();
    const int64_t step = oldest != nullptr ? plan_.Distance(oldest->number, piece.number) : 0;
    const bool is_early = step < 0 && step >= -int64_t{options_.window} && history_.has_all();
    // A new run may start anywhere in a long gap.
    const bool is_late = step > 0 && !was_silent_ && last_ &&
                         plan_.Distance(piece.number, *last_) <= int64_t{History::kLength};
    ++(is_late ? likeness.late : is_early ? likeness.early : likeness.unknown);
    return;
  }
  const std::byte* const bytes = entry->sequence ? outlet_.BytesOf(*entry->sequence) : nullptr;
  const auto last = static_cast<uint32_t>(piece.offset + piece.payload.size() - 1);
  for (uint32_t i = piece.index; i < plan_.packet_count() && plan_.places[i].offset <= last; ++i) {
    if (HasBit(entry->mask, i)) continue;
    ++likeness.late;
    return;
  }
  const bool differs = bytes != nullptr && std::memcmp(bytes + piece.offset, piece.payload.data(),
                                                       piece.payload.size()) != 0;
  ++(differs ? likeness.different : likeness.duplicates);
}

bool Assembler::HasRestarted(bool is_last_chance) const {
  uint32_t unexplained = 0;
  // Of the candidates that are at least half of a usual image: all, and those that are no repeats.
  uint32_t weighty = 0;
  uint32_t novel = 0;
  for (const Canvas* canvas : candidates_) {
    const Canvas::Likeness& likeness = canvas->state.likeness;
    const uint32_t count = likeness.unexplained();
    const uint32_t usual = usual_packets_ != 0 ? usual_packets_ : plan_.expected_count;
    unexplained += count;
    if (2 * count < usual || count < std::min(usual, 2U)) continue;
    ++weighty;
    novel += was_silent_ || likeness.different + likeness.unknown > 0;
  }
  if (weighty >= 2 && unexplained >= kRepeatsOfANewRun) return true;
  // One packet may be a stray, even if it is a whole image.
  return novel > 0 && (unexplained >= 2 || is_last_chance);
}

void Assembler::Restart() {
  for (Canvas* canvas : open_) {
    Canvas::State& state = canvas->state;
    if (Find(candidates_, state.number) != nullptr)
      state.is_disputed = state.may_be_mixed || state.has_stepped_back;
  }
  while (!open_.empty()) CloseFirst();
  for (Track& track : tracks_) {
    const bool lags = !track.has_candidate && track.index > 0;
    track =
        lags ? Track{.number = track.number, .index = track.index, .old_run_end = last_} : Track();
  }
  // Stragglers of the run that has ended.
  std::erase_if(candidates_, [this](Canvas* canvas) {
    const Canvas::Likeness& likeness = canvas->state.likeness;
    const bool is_straggler = canvas->state.packets == 1 && !canvas->is_complete() &&
                              likeness.late + likeness.duplicates > 0 &&
                              IsFar(candidates_.front()->state.number, canvas->state.number);
    if (is_straggler) DropCandidate(*canvas);
    return is_straggler;
  });
  open_.swap(candidates_);
  last_.reset();
  usual_packets_ = 0;
  was_silent_ = false;
  history_.Clear();
  tally_.restarts.Add();
  outlet_.TellRestart();
  Advance();
}

void Assembler::DropCandidate(Canvas& canvas) {
  const Canvas::Likeness& likeness = canvas.state.likeness;
  tally_.duplicates.Add(likeness.duplicates);
  tally_.late.Add(likeness.late + likeness.early);
  tally_.strays.Add(likeness.unknown + likeness.different);
  // The loss of the others shows in a mask or a gap.
  if (likeness.early > 0) outlet_.TellDropped(Drop::kLatePacket, 0);
  if (likeness.different > 0 || likeness.unknown > 1) outlet_.TellDropped(Drop::kStrayPacket, 0);
  Recycle(canvas);
}

void Assembler::DropCandidates() {
  if (candidates_.empty()) return;
  for (Track& track : tracks_) track.has_candidate = false;
  for (Canvas* canvas : candidates_) DropCandidate(*canvas);
  candidates_.clear();
}

}  // namespace rdmad::images
