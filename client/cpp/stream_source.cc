#include <algorithm>
#include <cstring>
#include <numeric>

#include "base/gid.h"
#include "base/status.h"
#include "client/cpp/batch_source.h"
#include "rpc/conversions.h"

namespace rdmad {
namespace {

absl::Status Malformed() {
  return absl::InternalError(
      "a batch of frames contradicts itself; check that the server is rdmad");
}

bool ColumnsAgree(const v1::SubscribeResponse& batch) {
  for (const int size :
       {batch.overwritten_size(), batch.metadata_size(), batch.source_ports_size()}) {
    if (size != 0 && size != batch.sequences_size()) return false;
  }
  if (!v1::Frame::Kind_IsValid(batch.kind())) return false;
  if (batch.source_addresses().size() != batch.source_ports_size() * sizeof(Gid)) return false;
  return std::ranges::all_of(
      std::array{batch.offsets_bytes_size(), batch.lengths_bytes_size(), batch.immediates_size(),
                 batch.has_immediates_size(), batch.channels_size(), batch.receive_times_ns_size(),
                 batch.integrities_size()},
      [&](int size) { return size == batch.sequences_size(); });
}

void Unpack(const v1::SubscribeResponse& response, ring::Batch& batch) {
  batch = {.missed = response.missed_count(),
           .end_sequence = response.end_sequence(),
           .is_last = response.last(),
           .is_repeat = response.repeated()};
  batch.rows.reserve(response.sequences_size());
  for (int i = 0; i < response.sequences_size(); ++i) {
    batch.rows.push_back(
        {response.sequences(i),
         {.offset = response.offsets_bytes(i),
          .receive_time_ns = response.receive_times_ns(i),
          .length = response.lengths_bytes(i),
          .immediate = response.immediates(i),
          .channel = static_cast<uint16_t>(response.channels(i)),
          .has_immediate = response.has_immediates(i),
          .kind = static_cast<FrameKind>(response.kind()),
          .integrity = static_cast<Integrity>(response.integrities(i)),
          .overwritten = !response.overwritten().empty() && response.overwritten(i)}});
  }
  for (const v1::FrameMetadata& each : response.metadata()) {
    batch.metadata.push_back(MetadataOf(each));
  }
  for (int i = 0; i < response.source_ports_size(); ++i) {
    DatagramSource& source = batch.sources.emplace_back();
    std::memcpy(source.address.data(), &response.source_addresses()[i * sizeof(Gid)], sizeof(Gid));
    source.port = response.source_ports(i);
  }
  const auto records = std::as_bytes(std::span(response.image_records()));
  batch.image_records.assign(records.begin(), records.end());
  for (const v1::Event& event : response.events()) batch.events.push_back(EventOf(event));
}

class SubscribeSource final : public BatchSource {
 public:
  SubscribeSource(std::unique_ptr<SubscribeCall> call, bool has_payloads, bool is_member)
      : call_(std::move(call)), has_payloads_(has_payloads), is_member_(is_member) {}

  absl::StatusOr<bool> Read(Arrival& arrival, std::chrono::nanoseconds timeout) override {
    const SubscribeCall::Deadline deadline = SubscribeCall::Deadline::clock::now() + timeout;
    if (is_member_ && !std::exchange(has_asked_, true)) call_->AskForFrames();
    for (bool is_whole = false; !is_whole;) {
      RDMAD_ASSIGN_OR_RETURN(auto more, call_->Read(deadline));
      if (!more) return false;
      RDMAD_ASSIGN_OR_RETURN(is_whole, Assemble(*std::move(more)));
    }
    v1::SubscribeResponse response = *std::exchange(response_, std::nullopt);
    has_asked_ = false;
    if (!ColumnsAgree(response)) return Malformed();
    Unpack(response, arrival.batch);
    arrival.copies = has_payloads_
                         ? std::make_shared<std::string>(std::move(*response.mutable_payloads()))
                         : nullptr;
    return true;
  }

  void Release(uint64_t before, uint64_t overwritten_count) override {
    call_->SendRelease(before, overwritten_count);
  }
  void NoteFailure() override { call_->NoteFailure(); }
  absl::Status Close() override { return call_->Close(); }

 private:
  // Whether `response_` is whole, with `more` added.
  absl::StatusOr<bool> Assemble(v1::SubscribeResponse more) {
    if (response_) {
      response_->mutable_payloads()->append(more.payloads());
    } else {
      const auto& lengths = more.lengths_bytes();
      payload_bytes_ = has_payloads_ && more.kind() != v1::Frame::NOTICE
                           ? std::accumulate(lengths.begin(), lengths.end(), uint64_t{0})
                           : 0;
      response_ = std::move(more);
    }
    if (response_->payloads().size() > payload_bytes_) return Malformed();
    return response_->payloads().size() == payload_bytes_;
  }

  const std::unique_ptr<SubscribeCall> call_;
  const bool has_payloads_;
  const bool is_member_;
  bool has_asked_ = false;
  // A batch whose payloads are still coming, and how long those will be.
  std::optional<v1::SubscribeResponse> response_;
  uint64_t payload_bytes_ = 0;
};

}  // namespace

std::unique_ptr<BatchSource> BatchSource::OfStream(std::unique_ptr<SubscribeCall> call,
                                                   bool has_payloads, bool is_member) {
  return std::make_unique<SubscribeSource>(std::move(call), has_payloads, is_member);
}

}  // namespace rdmad
