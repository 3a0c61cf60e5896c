#include "ring/attachment.h"

#include <ctime>

#include "ring/futex.h"

namespace rdmad::ring {
namespace {

// A daemon that is killed wakes nobody, so a reader that has nothing to read looks at its socket.
constexpr std::chrono::milliseconds kLookAtDaemon{250};
constexpr std::chrono::hours kLongestWait{24 * 365};

Gathering::Time Now() { return std::chrono::steady_clock::now(); }

Terms TermsOf(const Connection& connection) {
  const Welcome& welcome = connection.welcome();
  Terms terms{.first_sequence = welcome.first_sequence,
              .lost_earlier = welcome.lost_earlier,
              .progress = welcome.progress,
              .is_new = (welcome.flags & Welcome::kIsNew) != 0,
              .is_lossless = (welcome.flags & Welcome::kIsLossless) != 0,
              .is_waited_for = (welcome.flags & Welcome::kIsWaitedFor) != 0,
              .place = connection.place()};
  for (size_t i = 0; i < terms.channels.size(); ++i) {
    terms.channels[i] = (welcome.channels[i / 64] >> i % 64 & 1) != 0;
  }
  return terms;
}

}  // namespace

std::unique_ptr<Attachment> Attachment::Open(std::string_view ticket, PageTable::Crc crc,
                                             Refusal& refusal) {
  std::unique_ptr<Connection> connection = Connection::Open(ticket, refusal);
  return std::unique_ptr<Attachment>(connection ? new Attachment(std::move(connection), crc)
                                                : nullptr);
}

Attachment::Attachment(std::unique_ptr<Connection> connection, PageTable::Crc crc)
    : connection_(std::move(connection)),
      reader_(connection_->view(), connection_->cursor(), TermsOf(*connection_),
              connection_->welcome().reader.data()),
      payloads_(connection_->view(), connection_->slots(), connection_->pages(), crc),
      checked_(reader_, payloads_),
      gathering_(std::chrono::nanoseconds(connection_->welcome().gather_ns)) {}

Attachment::Outcome Attachment::Read(Batch& batch, const Wish& wish) {
  if (is_inherited()) return Outcome::kForked;
  if (wish.timeout.count() <= 0) {
    ReadOnce(batch, wish, true);
    if (batch.empty() && ++empty_polls_ % 16 == 1) LookAtDaemon(Now());
    return OutcomeOf(batch);
  }
  // The clock is read only if there is something to wait for.
  std::optional<Time> deadline;
  const auto wait = [&](uint64_t frames, Time until) {
    const Time now = Now();
    if (!deadline) deadline = now + std::min<Time::duration>(wish.timeout, kLongestWait);
    return now < *deadline && (now >= until || Wait(frames, now, std::min(until, *deadline)));
  };
  if (gathering_.is_on()) {
    // The window shrinks if the sender turns out to use fewer pages than there are.
    const uint64_t enough = std::min({connection_->welcome().frames_to_gather, wish.most_frames,
                                      (reader_.view().header->window.load() + 1) / 2});
    if (!reader_.HasNews(enough)) wait(enough, gathering_.until());
  }
  for (bool is_late = false;; is_late = !wait(1, Time::max())) {
    ReadOnce(batch, wish, is_late);
    if (!batch.rows.empty() && gathering_.is_on()) gathering_.NoteBatch(Now());
    const Outcome outcome = OutcomeOf(batch);
    if (outcome != Outcome::kRead || !batch.empty() || batch.is_last || is_late) return outcome;
  }
}

void Attachment::ReadOnce(Batch& batch, const Wish& wish, bool flush) {
  const uint64_t before = reader_.next();
  if (wish.copies != nullptr) {
    checked_.ReadCopies(batch, wish.most_frames, wish.most_bytes, flush, *wish.copies);
  } else {
    checked_.Read(batch, wish.most_frames, flush);
  }
  // Frames that it has filtered or missed are released for the caller.
  if (terms().place || reader_.next() - before != batch.rows.size()) WakeWriterIfItAsks();
}

Attachment::Outcome Attachment::OutcomeOf(const Batch& batch) const {
  if (is_interrupted_.load(std::memory_order_relaxed)) return Outcome::kInterrupted;
  // What a daemon has published stays readable when it is killed.
  const bool is_over = is_daemon_gone_ && batch.empty() && !batch.is_last && !reader_.HasNews(1);
  return is_over || reader_.is_dismissed() ? Outcome::kOver : Outcome::kRead;
}

bool Attachment::Wait(uint64_t frames, Time now, Time deadline) {
  if (polling_.IsWorthIt()) {
    const Time until = std::min(deadline, now + Polling::kLongest);
    for (unsigned round = 1; !reader_.HasNews(frames); ++round) {
      if (round % 64 == 0 && (now = Now()) >= until) break;
    }
    polling_.Note(now < until);
    if (now < until) return true;
  }
  LookAtDaemon(now);
  if (is_daemon_gone_ || now >= deadline || !reader_.PrepareToWait(frames, Cursor::kOnFutex)) {
    return true;
  }
  std::atomic<uint32_t>& waiting = connection_->cursor().waiting;
  const bool is_calm =
      is_interrupted_.load() ||
      FutexWait(waiting, Cursor::kOnFutex, std::min(deadline, look_at_daemon_) - now);
  waiting.store(Cursor::kAwake, std::memory_order_relaxed);
  return is_calm;
}

void Attachment::LookAtDaemon(Time now) {
  if (now < look_at_daemon_) return;
  look_at_daemon_ = now + kLookAtDaemon;
  is_daemon_gone_ |= !connection_->Drain();
}

int Attachment::PrepareToWait() {
  if (is_inherited()) return -1;
  is_daemon_gone_ |= !connection_->Drain();
  const bool waits =
      !is_daemon_gone_ && reader_.PrepareToWait(1, Cursor::kOnSocket) && !is_interrupted_.load();
  return waits ? connection_->socket() : -1;
}

void Attachment::ReleaseBefore(uint64_t sequence) {
  if (is_inherited()) return;
  reader_.ReleaseBefore(sequence);
  WakeWriterIfItAsks();
}

void Attachment::NoteMissed(uint64_t count) {
  if (!is_inherited()) reader_.NoteMissed(count);
}

void Attachment::WakeWriterIfItAsks() {
  const uint64_t request = reader_.view().header->release_request.load();
  if (reader_.TakeWord() ||
      (terms().is_lossless && request != release_request_.load(std::memory_order_relaxed))) {
    release_request_.store(request, std::memory_order_relaxed);
    connection_->WakeWriter();
  }
}

void Attachment::Interrupt() {
  if (is_inherited()) return;
  is_interrupted_.store(true);
  std::atomic<uint32_t>& waiting = connection_->cursor().waiting;
  if (waiting.exchange(Cursor::kAwake) == Cursor::kOnFutex) FutexWake(waiting);
}

void Attachment::HangUp() {
  Interrupt();
  if (!is_inherited()) connection_->HangUp();
}

}  // namespace rdmad::ring
