#include "client/cpp/subscription.h"

#include <google/protobuf/util/time_util.h>

#include <algorithm>
#include <cstring>
#include <exception>
#include <numeric>

#include "base/status.h"
#include "client/cpp/held_frames.h"

namespace rdmad {
namespace {

using Payloads = SubscribeOptions::Payloads;

// How much of pages a batch copies, but for its last.
constexpr size_t kMostCopiedBytes = 8 << 20;
// A frame that another thread abandons may be what the sender is waiting for.
constexpr std::chrono::milliseconds kLookForAbandoned{250};

SubscribeCall::Deadline After(std::chrono::nanoseconds timeout) {
  return SubscribeCall::Deadline::clock::now() +
         std::min<std::chrono::nanoseconds>(timeout, Subscription::kForever);
}

absl::Status Malformed() {
  return absl::InternalError(
      "a batch of frames contradicts itself; check that the server is rdmad");
}

bool ColumnsAgree(const v1::SubscribeResponse& batch) {
  for (const int size :
       {batch.overwritten_size(), batch.metadata_size(), batch.source_ports_size()}) {
    if (size != 0 && size != batch.sequences_size()) return false;
  }
  if (batch.source_addresses().size() != batch.source_ports_size() * sizeof(Gid)) return false;
  return std::ranges::all_of(
      std::array{batch.offsets_bytes_size(), batch.lengths_bytes_size(), batch.immediates_size(),
                 batch.has_immediates_size(), batch.channels_size(), batch.receive_times_ns_size(),
                 batch.integrities_size()},
      [&](int size) { return size == batch.sequences_size(); });
}

std::optional<UdpAddress> SourceOf(const v1::SubscribeResponse& batch, int i) {
  if (batch.source_ports().empty()) return std::nullopt;
  UdpAddress source{.port = static_cast<uint16_t>(batch.source_ports(i))};
  std::memcpy(source.host.bytes.data(), &batch.source_addresses()[i * sizeof(Gid)], sizeof(Gid));
  return source;
}

std::shared_ptr<const std::string> CopyOf(std::span<const std::byte> bytes) {
  return std::make_shared<std::string>(reinterpret_cast<const char*>(bytes.data()), bytes.size());
}

FrameInfo Row(const v1::SubscribeResponse& batch, int i) {
  return {.sequence = batch.sequences(i),
          .offset = batch.offsets_bytes(i),
          .receive_time_ns = batch.receive_times_ns(i),
          .length = batch.lengths_bytes(i),
          .channel = batch.channels(i),
          .immediate = batch.has_immediates(i) ? std::optional(batch.immediates(i)) : std::nullopt,
          .integrity = batch.integrities(i),
          .kind = batch.kind(),
          .overwritten = !batch.overwritten().empty() && batch.overwritten(i),
          .source = SourceOf(batch, i),
          .metadata = batch.metadata().empty()
                          ? nullptr
                          : std::make_shared<v1::FrameMetadata>(batch.metadata(i))};
}

}  // namespace

absl::StatusOr<std::unique_ptr<Subscription>> Subscription::Open(const Daemon& daemon,
                                                                 const std::string& name,
                                                                 const SubscribeOptions& options) {
  if (options.lossy && !options.reader.empty()) {
    return absl::InvalidArgumentError("a named reader is lossless; leave out the name, or lossy");
  }
  v1::SubscribeRequest request;
  request.set_name(name);
  request.set_lossless(!options.lossy);
  request.set_reader(options.reader);
  request.mutable_channels()->Add(options.channels.begin(), options.channels.end());
  request.set_include_payload(options.payloads == Payloads::kInStream);
  request.set_generation(options.generation);
  if (options.gather_time) {
    *request.mutable_gather_time() =
        google::protobuf::util::TimeUtil::NanosecondsToDuration(options.gather_time->count());
  }

  std::unique_ptr<Subscription> self(new Subscription());
  self->pages_in_place_ = options.pages_in_place && !options.lossy;
  self->keep_overwritten_ = options.keep_overwritten && !options.lossy;
  const bool map =
      options.payloads == Payloads::kBest || options.payloads == Payloads::kSharedMemory;
  RDMAD_RETURN_IF_ERROR(self->Attach(daemon, request, map));
  if (self->fallback_reason_.ok()) return self;

  const bool is_new = self->attachment_.reader_is_new();
  self->held_.reset();
  if (options.payloads == Payloads::kSharedMemory) {
    // Or a reader that nobody knows of would stop the sender.
    if (is_new) daemon.abandon();
    return self->fallback_reason_;
  }
  request.set_include_payload(true);
  RDMAD_RETURN_IF_ERROR(self->Attach(daemon, request, /*map=*/false));
  self->attachment_.set_reader_is_new(is_new);
  return self;
}

absl::Status Subscription::Attach(const Daemon& daemon, const v1::SubscribeRequest& request,
                                  bool map) {
  std::unique_ptr<SubscribeCall> call = daemon.open(request);
  RDMAD_ASSIGN_OR_RETURN(const auto first, call->Read(After(daemon.timeout)));
  if (!first) return absl::DeadlineExceededError("no answer from rdmad; check that it runs");
  attachment_ = first->attachment();
  lossless_ = request.lossless();
  in_stream_ = request.include_payload();
  std::unique_ptr<SharedSlots> slots;
  if (map) {
    auto mapped = SharedSlots::Map(attachment_);
    fallback_reason_ = mapped.status();
    if (mapped.ok()) slots = *std::move(mapped);
  }
  held_ =
      std::make_shared<HeldFrames>(std::move(call), std::move(slots), !request.reader().empty());
  return absl::OkStatus();
}

Subscription::~Subscription() {
  // Nobody has seen these, so a named reader must keep them.
  for (FrameHandle& frame : ready_) frame.held_.reset();
  for (auto& [sequence, frame] : repeats_) frame.held_.reset();
}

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
  const SubscribeCall::Deadline deadline =
      ready_.empty() ? After(timeout) : SubscribeCall::Deadline();
  held_->ReleasePassedOver();
  TakeBackAbandoned();
  while (ready_.empty() && repeats_.empty() && missed_told_ == missed_count_) {
    const SubscribeCall::Deadline until = held_->is_named() && !held_->empty()
                                              ? std::min(deadline, After(kLookForAbandoned))
                                              : deadline;
    RDMAD_ASSIGN_OR_RETURN(const bool in_time, Receive(until));
    TakeBackAbandoned();
    if (!in_time && until == deadline) break;
  }
  Batch batch;
  if (!repeats_.empty() && most_frames > 0) {
    batch.frames.push_back(std::move(repeats_.extract(repeats_.begin()).mapped()));
  } else if (!ready_.empty()) {
    const bool has_pages = ready_.back().info_.kind == v1::Frame::PAGE;
    batch.frames = has_pages ? TakePages(most_frames) : TakeReady(most_frames);
    if (taken_ == ready_.size()) {
      ready_.clear();
      taken_ = 0;
    }
  }
  const int exceptions = std::uncaught_exceptions();
  for (FrameHandle& frame : batch.frames) frame.exceptions_ = exceptions;
  batch.missed = missed_count_ - std::exchange(missed_told_, missed_count_);
  return batch;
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
      if (frame.copies_ != nullptr && !in_stream_) copied += frame.info_.length;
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
  const SharedSlots* const slots = held_->slots();
  if (slots == nullptr) return true;

  const PageTable& table = slots->page_table();
  const PageTable::Page page = SharedSlots::PageOf(info);
  // The oldest page would be overwritten while it is in use, as the last one was.
  if (held_->overtaken()) {
    held_->set_overtaken(!attachment_.pages_are_held() && table.IsHalfLapped(page));
  }
  PageState state = PageState::kOverwritten;
  if (!held_->overtaken() && !table.IsLost(page, lapped_ || !lossless_)) {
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
  if (count > 0) held_->call().SendRelease(0, count);
}

absl::StatusOr<bool> Subscription::Receive(SubscribeCall::Deadline deadline) {
  const absl::Status stopped =
      saw_last_
          ? absl::OutOfRangeError("the endpoint is stopped, and all its frames have been read")
          : absl::OkStatus();
  // The stream itself would not end before the caller has let go of them.
  if (saw_last_ && !held_->empty()) return stopped;
  held_->SetWaiting(true);
  auto response = held_->call().Read(deadline);
  held_->SetWaiting(false);
  if (!response.ok()) {
    return saw_last_ && absl::IsOutOfRange(response.status()) ? stopped : response.status();
  }
  if (!*response) return false;
  RDMAD_ASSIGN_OR_RETURN(const bool whole, Assemble(**std::move(response)));
  if (whole) RDMAD_RETURN_IF_ERROR(Unpack(*response_));
  if (whole) response_.reset();
  return true;
}

absl::StatusOr<bool> Subscription::Assemble(v1::SubscribeResponse more) {
  if (response_) {
    response_->mutable_payloads()->append(more.payloads());
  } else {
    const auto& lengths = more.lengths_bytes();
    payload_bytes_ = in_stream_ && more.kind() != v1::Frame::NOTICE
                         ? std::accumulate(lengths.begin(), lengths.end(), uint64_t{0})
                         : 0;
    response_ = std::move(more);
  }
  if (response_->payloads().size() > payload_bytes_) return Malformed();
  return response_->payloads().size() == payload_bytes_;
}

absl::Status Subscription::Unpack(v1::SubscribeResponse& response) {
  if (!ColumnsAgree(response)) return Malformed();
  saw_last_ |= response.last();
  missed_count_ += response.missed_count();
  std::shared_ptr<const std::string> copies;
  const bool in_stream = in_stream_ && response.kind() != v1::Frame::NOTICE;
  if (in_stream) copies = std::make_shared<std::string>(std::move(*response.mutable_payloads()));

  std::vector<FrameHandle> frames(response.sequences_size());
  size_t copied = 0;
  for (size_t i = 0; i < frames.size(); ++i) {
    const FrameInfo& info = frames[i].info_ = Row(response, static_cast<int>(i));
    if (in_stream) {
      frames[i].payload_ = std::as_bytes(std::span(*copies)).subspan(copied, info.length);
      frames[i].copies_ = copies;
      copied += info.length;
    } else if (const SharedSlots* slots = held_->slots()) {
      const auto payload = slots->PayloadOf(info);
      if (!payload) return Malformed();
      frames[i].payload_ = *payload;
    }
  }

  if (!lossless_ && held_->slots() != nullptr && response.kind() != v1::Frame::PAGE) {
    CopyFromSlots(frames);
    return absl::OkStatus();
  }
  if (lossless_) {
    uint64_t ticket = held_->Hold({response.sequences().data(), frames.size()});
    for (FrameHandle& frame : frames) {
      frame.held_ = held_;
      frame.ticket_ = ticket++;
    }
  }
  ready_ = std::move(frames);
  return absl::OkStatus();
}

void Subscription::CopyFromSlots(std::span<FrameHandle> frames) {
  const SharedSlots& slots = *held_->slots();
  uint64_t overwritten = 0;
  for (FrameHandle& frame : frames) {
    // Asked before the copy too, so that a reader that is far behind catches up quickly.
    if (slots.StillHolds(frame.info_)) {
      frame.copies_ = CopyOf(frame.payload_);
    }
    if (slots.StillHolds(frame.info_)) {
      frame.payload_ = std::as_bytes(std::span(*frame.copies_));
      ready_.push_back(std::move(frame));
    } else {
      ++overwritten;
    }
  }
  Miss(overwritten);
}

}  // namespace rdmad
