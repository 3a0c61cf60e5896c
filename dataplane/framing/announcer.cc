#include "dataplane/framing/announcer.h"

#include "base/clock.h"

namespace rdmad {
namespace {

// A drop's cause is its own number, and any other's this plus its kind's.
constexpr uint8_t kFirstOtherCause = 32;
static_assert(static_cast<uint8_t>(Drop::kUnmatchedPacket) < kFirstOtherCause);
constexpr uint8_t kLossyRestartCause = ring::EventWriter::kMostCauses - 1;

constexpr uint8_t kLinkCause = kLossyRestartCause - 1;
constexpr uint8_t kDuplicatesCause = kLinkCause - 1;

constexpr uint8_t CauseOf(EventKind kind) { return kFirstOtherCause + static_cast<uint8_t>(kind); }

ToldLoss WordsFor(uint8_t cause) {
  switch (cause) {
    case CauseOf(EventKind::kDropped):
      return {"port_counter",
              "the device has dropped packets. Its counters are the whole port's, so they may have "
              "been another endpoint's; `rdmactl doctor` shows them, and a counter in the sender's "
              "frames would tell"};
    case kDuplicatesCause:
      return {"port_duplicates",
              "the sender may have restarted with its old numbers: the device has taken requests "
              "for duplicates, and dropped them. Its counters are the whole port's, so they may "
              "have been another endpoint's; if nothing arrives, connect again with replace"};
    case kLinkCause:
      return {"link_down",
              "the network interface was down or away, and whatever was sent meanwhile is gone"};
    case kLossyRestartCause:
      return {"not_receiving", "rdmad was restarted, and whatever came while it was away is gone"};
    default:
      const DropReason& reason = ReasonOf(static_cast<Drop>(cause));
      return {reason.name, reason.advice};
  }
}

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

void Announcer::Suspect(uint64_t sequence, EventKind kind, uint8_t cause) {
  const ToldLoss words = WordsFor(cause);
  writer_.Add(sequence, {.kind = kind,
                         .cause = cause,
                         .time_ns = told_ns_[cause] = UnixNanos(),
                         .certainty = Certainty::kUncounted,
                         .reason = words.reason,
                         .text = {words.advice}});
}

void Announcer::DaemonRestarted(uint64_t sequence, bool may_have_lost) {
  if (may_have_lost) return Suspect(sequence, EventKind::kDaemonRestarted, kLossyRestartCause);
  Add(sequence, EventKind::kDaemonRestarted,
      {.text = {"rdmad was restarted, and has kept every frame that it had taken"}});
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
  const int64_t now_ns = UnixNanos();
  told_ns_[static_cast<uint8_t>(drop)].store(now_ns, std::memory_order_relaxed);
  writer_.Add(sequence, {.kind = EventKind::kDropped,
                         .cause = static_cast<uint8_t>(drop),
                         .time_ns = now_ns,
                         .lost_count = frames,
                         .certainty = certainty,
                         .reason = reason.name,
                         .text = {"dropped as ", reason.name, "; ", reason.advice}});
}

void Announcer::PortDropped(uint64_t sequence) {
  Suspect(sequence, EventKind::kDropped, CauseOf(EventKind::kDropped));
}

void Announcer::PortSawDuplicates(uint64_t sequence) {
  Suspect(sequence, EventKind::kSenderRestarted, kDuplicatesCause);
}

void Announcer::LinkWasDown(uint64_t sequence) {
  Suspect(sequence, EventKind::kDropped, kLinkCause);
}

std::vector<ToldLoss> Announcer::told_losses() const {
  std::vector<ToldLoss> told;
  for (size_t cause = 0; cause < told_ns_.size(); ++cause) {
    if (const int64_t time_ns = told_ns_[cause])
      told.emplace_back(WordsFor(cause)).last_ns = time_ns;
  }
  return told;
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
