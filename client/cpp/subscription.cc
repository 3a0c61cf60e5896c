#include "client/cpp/subscription.h"

#include <google/protobuf/util/time_util.h>

#include <algorithm>
#include <exception>

#include "base/status.h"
#include "client/cpp/held_frames.h"
#include "client/cpp/subscribe_request.h"
#include "rpc/conversions.h"

namespace rdmad {
namespace {

using Payloads = SubscribeOptions::Payloads;

// How much of pages a batch copies, but for its last.
constexpr size_t kMostCopiedBytes = 8 << 20;
// A frame that another thread abandons may be what the sender is waiting for.
constexpr std::chrono::milliseconds kLookForAbandoned{250};

std::shared_ptr<const std::string> CopyOf(std::span<const std::byte> bytes) {
  return std::make_shared<std::string>(reinterpret_cast<const char*>(bytes.data()), bytes.size());
}

void Describe(const ring::Batch& batch, size_t i, FrameInfo& info) {
  const Frame& frame = batch.rows[i].frame;
  info.sequence = batch.rows[i].sequence;
  info.offset = frame.offset;
  info.receive_time_ns = frame.receive_time_ns;
  info.length = frame.length;
  info.channel = frame.channel;
  if (frame.has_immediate) info.immediate = frame.immediate;
  info.integrity = static_cast<v1::Frame::Integrity>(frame.integrity);
  info.kind = static_cast<v1::Frame::Kind>(frame.kind);
  info.overwritten = frame.overwritten;
  info.repeated = batch.is_repeat;
  if (!batch.sources.empty()) info.source = UdpAddress::Of(batch.sources[i]);
  if (!batch.metadata.empty()) {
    info.metadata = std::make_shared<v1::FrameMetadata>(ToProto(batch.metadata[i]));
  }
}

std::shared_ptr<const FrameImage> ImageAt(const ring::Batch& batch, size_t i,
                                          const std::shared_ptr<const v1::Layout>& layout) {
  const ImageRecordLayout places = RecordLayoutOf(*layout);
  if (batch.image_records.size() != batch.rows.size() * places.bytes()) return nullptr;
  return std::make_shared<FrameImage>(layout, places, &batch.image_records[i * places.bytes()]);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Subscription>> Subscription::Open(const Daemon& daemon,
                                                                 const std::string& name,
                                                                 const SubscribeOptions& options) {
  v1::SubscribeRequest request;
  request.set_name(name);
  request.set_lossless(!options.lossy);
  request.set_reader(options.reader);
  if (!options.group.empty())
    SetMembership(options.group, options.most_held, options.hold_timeout, request);
  RDMAD_RETURN_IF_ERROR(CheckNamedIsLossless(request));
  request.mutable_channels()->Add(options.channels.begin(), options.channels.end());
  request.set_include_payload(options.payloads == Payloads::kInStream);
  request.set_ring(!request.include_payload());
  request.set_create_reader(options.create_reader);
  request.set_generation(options.generation);
  if (options.start) *request.mutable_start() = *options.start;
  if (options.gather_time) {
    *request.mutable_gather_time() =
        google::protobuf::util::TimeUtil::NanosecondsToDuration(options.gather_time->count());
  }

  if (const auto& resume = options.resume) {
    SetResume(resume->endpoint_id, {resume->progress.next_sequence, resume->progress}, request);
  }
  std::unique_ptr<Subscription> self(new Subscription());
  self->restart_timeout_ = options.restart_timeout;
  self->pages_in_place_ = options.pages_in_place && !options.lossy;
  self->keep_overwritten_ = options.keep_overwritten && !options.lossy;
  const bool has_payloads = options.payloads != Payloads::kNone;
  RDMAD_RETURN_IF_ERROR(self->Attach(daemon, request, has_payloads));
  const v1::Attachment first = self->attachment_;
  const bool is_new = first.reader_is_new();
  if (options.start && !first.has_end_sequence()) {
    if (is_new) daemon.abandon();
    return absl::UnimplementedError("this rdmad cannot start a reader in the past; update it");
  }
  if (self->held_ != nullptr) return self;

  if (options.payloads == Payloads::kSharedMemory) {
    // Or a reader that nobody knows of would stop the sender.
    if (is_new) daemon.abandon();
    return self->fallback_reason_;
  }
  if (!has_payloads) self->fallback_reason_ = absl::OkStatus();
  request.set_ring(false);
  request.set_include_payload(has_payloads);
  // A named reader has its place by now.
  const bool has_started = options.start && !options.reader.empty();
  if (has_started) request.mutable_start()->set_oldest(true);
  RDMAD_RETURN_IF_ERROR(self->Attach(daemon, request, has_payloads));
  if (is_new) self->attachment_.set_reader_is_new(true);
  if (has_started) self->attachment_.set_start_is_gone(first.start_is_gone());
  return self;
}

// If the ring cannot be had, it stays unattached and has a reason to fall back.
absl::Status Subscription::Attach(const Daemon& daemon, const v1::SubscribeRequest& request,
                                  bool has_payloads) {
  std::unique_ptr<SubscribeCall> call = daemon.open(request);
  RDMAD_ASSIGN_OR_RETURN(const auto first,
                         call->Read(SubscribeCall::Deadline::clock::now() +
                                    std::min<std::chrono::nanoseconds>(daemon.timeout, kForever)));
  if (!first) return absl::DeadlineExceededError("no answer from rdmad; check that it runs");
  attachment_ = first->attachment();
  RDMAD_RETURN_IF_ERROR(CheckKnowsGroups(request, attachment_));
  const bool is_member = !request.group().empty();
  if (attachment_.layout().packet_count() > 0)
    images_ = std::make_shared<v1::Layout>(attachment_.layout());
  lossless_ = request.lossless();
  std::unique_ptr<BatchSource> source;
  if (!request.ring()) {
    source = BatchSource::OfStream(std::move(call), has_payloads, is_member);
  } else if (auto ring = OpenRing(attachment_); ring.ok()) {
    source = BatchSource::OfRing(std::move(call), *std::move(ring), has_payloads);
  } else {
    fallback_reason_ = ring.status();
    return GiveUpRing(*call);
  }
  auto rejoiner = std::make_unique<Rejoiner>(daemon.open, request, attachment_, restart_timeout_);
  if (rejoiner->is_on()) {
    const v1::SubscribeRequest::Resume& resume = request.resume();
    Progress start{resume.next_sequence(), resume.told_time_ns(), resume.told_lost_count()};
    start.Note({}, attachment_.first_sequence());
    source = BatchSource::Resuming(std::move(source), start, std::move(rejoiner), has_payloads);
  }
  held_ = std::make_shared<HeldFrames>(std::move(source), is_member || !request.reader().empty(),
                                       is_member);
  return absl::OkStatus();
}

Subscription::~Subscription() {
  // Nobody has seen these, so a named reader must keep them.
  for (FrameHandle& frame : ready_) frame.held_.reset();
  for (auto& [sequence, frame] : repeats_) frame.held_.reset();
}

bool Subscription::is_daemon_away() const { return held_->source().is_away(); }

absl::Status Subscription::Close() { return held_->Close(); }

absl::StatusOr<FrameHandle> Subscription::Next() {
  while (true) {
    RDMAD_ASSIGN_OR_RETURN(Batch batch, NextBatch(1));
    if (batch.frames.empty()) continue;
    // It was asked for by itself.
    batch.frames.front().See();
    return std::move(batch.frames.front());
  }
}

absl::StatusOr<Subscription::Batch> Subscription::NextBatch(size_t most_frames,
                                                            std::chrono::nanoseconds timeout) {
  held_->ReleasePassedOver();
  TakeBackAbandoned();
  RDMAD_RETURN_IF_ERROR(Await(std::min<std::chrono::nanoseconds>(timeout, kForever)));
  Batch batch;
  if (!repeats_.empty() && most_frames > 0) {
    batch.frames.push_back(std::move(repeats_.extract(repeats_.begin()).mapped()));
  } else if (!ready_.empty()) {
    const bool has_pages = ready_.back().info_.kind == v1::Frame::PAGE;
    if (!has_pages && !ready_[taken_].intact()) {
      return absl::AbortedError(
          "this reader's next frames have been overwritten, because it was closed, deleted or "
          "taken over, or as a member has hung; attach again");
    }
    batch.frames = has_pages ? TakePages(most_frames) : TakeReady(most_frames);
    if (taken_ == ready_.size()) {
      ready_.clear();
      taken_ = 0;
    }
  }
  const int exceptions = std::uncaught_exceptions();
  for (FrameHandle& frame : batch.frames) frame.exceptions_ = exceptions;
  batch.missed = missed_count_ - std::exchange(missed_told_, missed_count_);
  AddNews(batch);
  return batch;
}

absl::Status Subscription::Await(std::chrono::nanoseconds timeout) {
  std::optional<Clock::time_point> deadline;
  while (ready_.empty() && repeats_.empty() && untold_.empty() && missed_told_ == missed_count_) {
    const Clock::time_point now = timeout.count() > 0 ? Clock::now() : Clock::time_point();
    if (deadline && now >= *deadline) break;
    if (!deadline) deadline = now + timeout;
    Clock::duration time = *deadline - now;
    if (held_->is_named() && !held_->empty())
      time = std::min<Clock::duration>(time, kLookForAbandoned);
    RDMAD_RETURN_IF_ERROR(Receive(time).status());
    TakeBackAbandoned();
  }
  return absl::OkStatus();
}

void Subscription::AddNews(Batch& batch) {
  const uint64_t last = batch.frames.empty() ? 0 : batch.frames.back().info_.sequence;
  for (; !untold_.empty() && (ready_.empty() || untold_.front().sequence <= last);
       untold_.pop_front()) {
    lost_in_events_ += untold_.front().lost_count;
    batch.events.push_back(std::move(untold_.front()));
  }
  lost_.Add(batch.events, batch.missed);
  for (FrameHandle& frame : batch.frames) {
    if (lost_.empty() || frame.is_repeat_) break;
    frame.info_.lost_before = lost_.Take(frame.info_.sequence, &frame.info_.events);
    batch.lost_before += frame.info_.lost_before;
  }
}

// One at a time, so that a frame that the program cannot handle is told from those beside it, and
// does not hold it up for ever.
void Subscription::TakeBackAbandoned() {
  if (!held_->has_abandoned()) return;
  for (FrameHandle& frame : held_->TakeAbandoned()) {
    frame.held_ = held_;
    if (std::exchange(frame.is_repeat_, true)) {
      frame.Release();
      Miss(1);
    } else {
      frame.info_.repeated = !attachment_.member().empty();
      const uint64_t sequence = frame.info_.sequence;
      repeats_.emplace(sequence, std::move(frame));
    }
  }
}

std::vector<FrameHandle> Subscription::TakeReady(size_t most_frames) {
  if (taken_ == 0 && most_frames >= ready_.size()) return std::exchange(ready_, {});
  const size_t count = std::min(most_frames, ready_.size() - taken_);
  const auto first =
      std::make_move_iterator(ready_.begin() + std::exchange(taken_, taken_ + count));
  return {first, first + count};
}

std::vector<FrameHandle> Subscription::TakePages(size_t most_frames) {
  std::vector<FrameHandle> frames;
  uint64_t lost = 0;
  const size_t end = taken_ + std::min(most_frames, ready_.size() - taken_);
  for (size_t copied = 0; taken_ < end && copied < kMostCopiedBytes; ++taken_) {
    FrameHandle& frame = ready_[taken_];
    const bool is_whole = SecurePage(frame);
    if (is_whole || keep_overwritten_) {
      if (frame.copies_ != nullptr && arrival_.copies == nullptr) copied += frame.info_.length;
      frames.push_back(std::move(frame));
    } else if (frames.empty()) {
      frame.Release();
      ++lost;
    } else {
      // What is missed comes before a batch's frames.
      break;
    }
  }
  Miss(lost);
  return frames;
}

bool Subscription::SecurePage(FrameHandle& frame) {
  FrameInfo& info = frame.info_;
  // That is how the daemon passes on a lost one, and how this leaves it.
  if (info.length == 0) return false;
  if (frame.shared_ == nullptr || arrival_.copies != nullptr) return true;

  const PageTable& table = frame.shared_->page_table();
  const PageTable::Page page = frame.page();
  // The oldest page would be overwritten while it is in use, as the last one was.
  if (held_->overtaken()) {
    held_->set_overtaken(!attachment_.pages_are_held() && table.IsHalfLapped(page));
  }
  PageState state = PageState::kOverwritten;
  if (!held_->overtaken() && !table.IsLost(page, lapped_)) {
    if (!pages_in_place_) {
      frame.copies_ = CopyOf(frame.payload_);
      frame.payload_ = std::as_bytes(std::span(*frame.copies_));
    }
    state = pages_in_place_ ? table.Look(page) : table.Check(page, frame.payload_);
  }
  info.overwritten = state >= PageState::kDoubted;
  info.integrity = static_cast<v1::Frame::Integrity>(IntegrityAfter(state, page.integrity));
  if (state != PageState::kOverwritten) return true;
  lapped_ = true;
  info.length = 0;
  frame.copies_ = CopyOf(frame.payload_ = {});
  return false;
}

void Subscription::Miss(uint64_t count) {
  missed_count_ += count;
  if (count > 0) held_->source().Release(0, count);
}

absl::StatusOr<bool> Subscription::Receive(std::chrono::nanoseconds timeout) {
  const absl::Status stopped =
      saw_last_
          ? absl::OutOfRangeError("the endpoint is stopped, and all its frames have been read")
          : absl::OkStatus();
  // The stream itself would not end before the caller has let go of them.
  if (saw_last_ && !held_->empty()) return stopped;
  held_->SetWaiting(true);
  absl::StatusOr<bool> has_come = held_->source().Read(arrival_, timeout);
  held_->SetWaiting(false);
  if (saw_last_ && absl::IsOutOfRange(has_come.status())) return stopped;
  if (has_come.value_or(false)) Unpack();
  return has_come;
}

void Subscription::Unpack() {
  ring::Batch& batch = arrival_.batch;
  saw_last_ |= batch.is_last;
  missed_count_ += batch.missed;
  std::ranges::move(batch.events, std::back_inserter(untold_));

  ready_ = std::vector<FrameHandle>(batch.rows.size());
  uint64_t ticket = lossless_ ? held_->Hold(batch.rows) : 0;
  size_t copied = 0;
  const ring::Payloads* const shared = held_->source().payloads();
  for (size_t i = 0; i < ready_.size(); ++i) {
    FrameHandle& frame = ready_[i];
    Describe(batch, i, frame.info_);
    if (images_ != nullptr) frame.info_.image = ImageAt(batch, i, images_);
    if (arrival_.copies != nullptr) {
      frame.copies_ = arrival_.copies;
      frame.payload_ = std::as_bytes(std::span(*frame.copies_))
                           .subspan(copied, batch.rows[i].frame.payload_length());
      copied += frame.payload_.size();
    } else if (shared != nullptr) {
      frame.shared_ = shared;
      frame.payload_ = shared->Of(batch.rows[i].frame);
    }
    if (lossless_) {
      frame.held_ = held_;
      frame.ticket_ = ticket++;
    }
  }
}

}  // namespace rdmad
