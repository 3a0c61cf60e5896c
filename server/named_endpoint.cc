#include "server/named_endpoint.h"

#include "absl/strings/str_format.h"
#include "dataplane/base/status.h"
#include "dataplane/base/text.h"
#include "dataplane/one_sided.h"
#include "server/responses.h"

namespace rdmad {
namespace {

absl::StatusOr<std::vector<Message>> MessagesOf(const Transfer& transfer, const Endpoint& endpoint,
                                                const EndpointStatus& status,
                                                const SendBuffer* buffer) {
  Message whole{.immediate = transfer.immediate, .operation = transfer.operation};
  if (transfer.local_offset) {
    RDMAD_ASSIGN_OR_RETURN(whole.local,
                           endpoint.RegionRange(*transfer.local_offset, transfer.length));
  } else if (buffer != nullptr) {
    std::ranges::copy(std::as_bytes(std::span(transfer.payload)), buffer->bytes().begin());
    whole.local = buffer->RangeOf(buffer->bytes().first(transfer.length));
  }
  if (transfer.operation == Operation::kSend) return std::vector{whole};
  return PlanOneSided(status, whole, transfer.remote_offset);
}

}  // namespace

NamedEndpoint::NamedEndpoint(std::string name, EndpointConfig requested,
                             std::unique_ptr<Endpoint> endpoint)
    : name_(std::move(name)),
      requested_(std::move(requested)),
      endpoint_(std::move(endpoint)),
      staging_(std::make_unique<SendStaging>()) {}

absl::Status NamedEndpoint::With(std::optional<Generation> generation,
                                 const std::function<absl::Status(Endpoint&)>& action) {
  const std::shared_lock lock(life_mutex_);
  absl::Status status = CheckCurrent(
      endpoint_ != nullptr ? endpoint_->status() : EndpointStatus{.state = EndpointState::kClosed},
      generation);
  if (status.ok()) status = action(*endpoint_);
  return status.ok() ? status : WithContext(Quote(name_), status);
}

absl::StatusOr<v1::Endpoint> NamedEndpoint::Describe(std::optional<Generation> generation) {
  v1::Endpoint proto;
  RDMAD_RETURN_IF_ERROR(With(generation, [&](Endpoint&) {
    proto = DescribeLocked();
    return absl::OkStatus();
  }));
  return proto;
}

v1::Endpoint NamedEndpoint::DescribeLocked() const {
  v1::Endpoint proto = ToProto(name_, endpoint_->status());
  const EndpointStats stats = endpoint_->stats();
  *proto.mutable_stats() = ToProto(stats);
  if (proto.stats().has_seen_psn()) {
    proto.add_notes(absl::StrFormat(
        "nothing has arrived in sequence: PSN %d is due, and the peer last sent %d; connect with "
        "the PSN that it sends first, or make it start again from that one",
        proto.stats().expected_psn(), proto.stats().seen_psn()));
  }
  for (const ReaderStats& reader : stats.readers) *proto.add_readers() = ToProto(reader);
  return proto;
}

void NamedEndpoint::Start(const Transfer& transfer, TaskPool& pool, const TransferDone& done) {
  const absl::Status queued =
      With(transfer.generation, [&](Endpoint&) { return StartLocked(transfer, pool, done); });
  if (!queued.ok()) done(queued);
}

absl::Status NamedEndpoint::StartLocked(const Transfer& transfer, TaskPool& pool,
                                        const TransferDone& done) {
  const EndpointStatus status = endpoint_->status();
  RDMAD_RETURN_IF_ERROR(CheckCurrent(status, transfer.generation));
  // Checked here too, so that a transfer that cannot start registers no memory.
  RDMAD_RETURN_IF_ERROR(
      transfer.operation == Operation::kSend
          ? CheckCanSend(status, transfer.length)
          : CheckCanReach(status, transfer.operation, transfer.remote_offset, transfer.length));
  const size_t staged_bytes = transfer.local_offset ? 0 : transfer.length;
  RDMAD_ASSIGN_OR_RETURN(const auto ticket, staging_->Stage(*endpoint_, staged_bytes));

  // The worker may neither free registered memory nor call gRPC. The registry keeps this object
  // alive until every send has ended.
  const size_t read_bytes = transfer.operation == Operation::kRead ? staged_bytes : 0;
  const auto on_worker = [=, this, &pool](const absl::Status& outcome) {
    pool.Post([=, self = shared_from_this()] {
      absl::StatusOr<std::string> read = self->Finish(ticket, outcome.ok() ? read_bytes : 0);
      done(outcome.ok() ? std::move(read) : outcome);
    });
  };
  auto messages = MessagesOf(transfer, *endpoint_, status, ticket->buffer.get());
  absl::Status queued = messages.status();
  if (queued.ok()) {
    ticket->messages = *std::move(messages);
    // The generation keeps one peer's rkey from going to the next.
    queued = endpoint_->Send(ticket->messages, on_worker, status.generation);
  }
  if (!queued.ok()) staging_->Release(ticket);
  return queued;
}

absl::StatusOr<std::string> NamedEndpoint::Finish(SendStaging::Ticket ticket, size_t read_bytes) {
  const std::shared_lock lock(life_mutex_);
  std::string read;
  if (staging_ == nullptr) {
    if (read_bytes == 0) return read;
    return absl::AbortedError("the endpoint was deleted, and the bytes that were read with it");
  }
  if (read_bytes > 0) {
    read.assign(reinterpret_cast<const char*>(ticket->buffer->bytes().data()), read_bytes);
  }
  staging_->Release(ticket);
  return read;
}

absl::StatusOr<v1::Reader> NamedEndpoint::DeleteReader(const v1::DeleteReaderRequest& request) {
  v1::Reader last;
  RDMAD_RETURN_IF_ERROR(With(GenerationOf(request), [&](Endpoint& endpoint) -> absl::Status {
    RDMAD_ASSIGN_OR_RETURN(const ReaderStats stats,
                           endpoint.readers()->Delete(request.reader(), request.force()));
    last = ToProto(stats);
    return absl::OkStatus();
  }));
  return last;
}

absl::StatusOr<v1::Endpoint> NamedEndpoint::Destroy(std::optional<Generation> generation,
                                                    bool force) {
  RDMAD_RETURN_IF_ERROR(With(generation, [&](Endpoint& endpoint) {
    return force ? endpoint.Close(generation) : endpoint.CloseUnlessPending(generation);
  }));
  // Freed after the lock, buffers first: unmapping many GiB must not hold up a listing.
  std::unique_ptr<Endpoint> endpoint;
  std::unique_ptr<SendStaging> staging;
  const std::lock_guard lock(life_mutex_);
  v1::Endpoint last = DescribeLocked();
  endpoint = std::move(endpoint_);
  staging = std::move(staging_);
  return last;
}

}  // namespace rdmad
