#include "dataplane/framing/announcer.h"

#include "base/clock.h"

namespace rdmad {
namespace {

// A drop's cause is its own number, and any other's this plus its kind's.
constexpr uint8_t kFirstOtherCause = 32;
static_assert(static_cast<uint8_t>(Drop::kWrongSource) < kFirstOtherCause);
constexpr uint8_t kLossyRestartCause = ring::EventWriter::kMostCauses - 1;

uint8_t CauseOf(EventKind kind) { return kFirstOtherCause + static_cast<uint8_t>(kind); }

}  // namespace

void Announcer::Add(uint64_t sequence, EventKind kind, ring::EventWriter::News news) {
  news.kind = kind;
  news.cause = CauseOf(kind);
  news.time_ns = UnixNanos();
  writer_.Add(sequence, news);
}

void Announcer::Connected(uint64_t sequence) {
  Add(sequence, EventKind::kConnected, {.text = {"a peer has connected"}});
}

void Announcer::Reset(uint64_t sequence) {
  Add(sequence, EventKind::kReset,
      {.certainty = Certainty::kUncounted,
       .text = {"the endpoint was reset, and whatever was in flight is lost"}});
}

void Announcer::DaemonRestarted(uint64_t sequence, bool may_have_lost) {
  writer_.Add(sequence,
              {.kind = EventKind::kDaemonRestarted,
               .cause = may_have_lost ? kLossyRestartCause : CauseOf(EventKind::kDaemonRestarted),
               .time_ns = UnixNanos(),
               .certainty = may_have_lost ? Certainty::kUncounted : Certainty::kExact,
               .reason = may_have_lost ? "not_receiving" : "",
               .text = {"rdmad was restarted, ",
                        may_have_lost ? "and whatever came while it was away is gone"
                                      : "and has kept every frame that it had taken"}});
}

void Announcer::Failed(uint64_t sequence, std::string_view why) {
  Add(sequence, EventKind::kFailed,
      {.certainty = Certainty::kUncounted, .text = {"the endpoint has failed: ", why}});
}

void Announcer::Blocked(uint64_t sequence, std::string_view reader) {
  Add(sequence, EventKind::kBlocked,
      {.reason = reader,
       .text = {"no frame can arrive, because reader \"", reader,
                "\" holds every slot; let it read, or delete it"}});
}

void Announcer::Dropped(uint64_t sequence, Drop drop, uint64_t frames, Certainty certainty) {
  const DropReason& reason = ReasonOf(drop);
  writer_.Add(sequence, {.kind = EventKind::kDropped,
                         .cause = static_cast<uint8_t>(drop),
                         .time_ns = UnixNanos(),
                         .lost_count = frames,
                         .certainty = certainty,
                         .reason = reason.name,
                         .text = {"dropped as ", reason.name, "; ", reason.advice}});
}

void Announcer::PortDropped(uint64_t sequence) {
  Add(sequence, EventKind::kDropped,
      {.certainty = Certainty::kUncounted,
       .reason = "port_counter",
       .text = {
           "the device has dropped packets. Its counters are the whole port's, so they may have "
           "been another endpoint's; `rdmactl doctor` shows them, and a counter in the sender's "
           "frames would tell"}});
}

void Announcer::TellStep(uint64_t sequence, const GapCounter::Step& step) {
  if (step.is_restart) {
    Add(sequence, EventKind::kSenderRestarted,
        {.certainty = Certainty::kUncounted, .text = {"the sender's counter has started again"}});
  } else {
    Add(sequence, EventKind::kCounterGap,
        {.lost_count = step.untold,
         .text = {"the sender's counter has skipped them; look for loss at the sender or in the "
                  "network, or for a break in the connection"}});
  }
}

}  // namespace rdmad
