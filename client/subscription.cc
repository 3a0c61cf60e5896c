#include "client/subscription.h"

#include <google/protobuf/util/time_util.h>

#include <algorithm>
#include <cstring>
#include <numeric>

#include "client/held_frames.h"
#include "dataplane/base/status.h"

namespace rdmad {
namespace {

using Payloads = SubscribeOptions::Payloads;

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
  held_ = std::make_shared<HeldFrames>(std::move(call), std::move(slots));
  return absl::OkStatus();
}

Subscription::~Subscription() {
  // Nobody has seen these, so a named reader must keep them.
  for (FrameHandle& frame : ready_) frame.held_.reset();
}

absl::Status Subscription::Close() { return held_->Close(); }

absl::StatusOr<FrameHandle> Subscription::Next() {
  while (true) {
    RDMAD_ASSIGN_OR_RETURN(Batch batch, NextBatch(1));
    if (!batch.frames.empty()) return std::move(batch.frames.front());
  }
}

absl::StatusOr<Subscription::Batch> Subscription::NextBatch(size_t most_frames,
                                                            std::chrono::nanoseconds timeout) {
  if (ready_.empty()) {
    const SubscribeCall::Deadline deadline = After(timeout);
    for (bool in_time = true; in_time && ready_.empty() && missed_told_ == missed_count_;) {
      RDMAD_ASSIGN_OR_RETURN(in_time, Receive(deadline));
    }
  }
  Batch batch{.missed = missed_count_ - std::exchange(missed_told_, missed_count_)};
  if (taken_ == 0 && most_frames >= ready_.size()) {
    batch.frames.swap(ready_);
    return batch;
  }
  const auto first = std::make_move_iterator(ready_.begin() + taken_);
  batch.frames.assign(first, first + std::min(most_frames, ready_.size() - taken_));
  if ((taken_ += batch.frames.size()) == ready_.size()) {
    ready_.clear();
    taken_ = 0;
  }
  return batch;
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

  if (!lossless_ && held_->slots() != nullptr) {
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
      frame.copies_ = std::make_shared<std::string>(
          reinterpret_cast<const char*>(frame.payload_.data()), frame.payload_.size());
    }
    if (slots.StillHolds(frame.info_)) {
      frame.payload_ = std::as_bytes(std::span(*frame.copies_));
      ready_.push_back(std::move(frame));
    } else {
      ++overwritten;
    }
  }
  missed_count_ += overwritten;
  if (overwritten > 0) held_->call().Tell(0, overwritten);
}

}  // namespace rdmad
