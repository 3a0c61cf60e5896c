// How a NamedEndpoint turns the transfers of a call into messages.

#include "base/copy.h"
#include "base/status.h"
#include "dataplane/endpoint_checks.h"
#include "dataplane/one_sided.h"
#include "server/endpoints/named_endpoint.h"

namespace rdmad {
namespace {

absl::Status Compose(std::span<const Transfer> transfers, Endpoint& endpoint,
                     const EndpointStatus& status, SendStaging::Staged& staged) {
  // All at first, so that the messages can point into them.
  for (const Transfer& transfer : transfers) {
    for (const Transfer::Range& range : transfer.ranges) {
      RDMAD_ASSIGN_OR_RETURN(staged.ranges.emplace_back(),
                             endpoint.RegionRange(range.offset, range.length));
    }
  }
  std::span<const LocalRange> ranges = staged.ranges;
  std::span<std::byte> room =
      staged.buffer != nullptr ? staged.buffer->bytes() : std::span<std::byte>();
  for (const Transfer& transfer : transfers) {
    Message whole{.immediate = transfer.immediate, .operation = transfer.operation};
    if (transfer.ranges.size() > 1) {
      whole.gather = ranges.first(transfer.ranges.size());
    } else if (transfer.ranges.size() == 1) {
      whole.local = ranges.front();
    } else if (transfer.length > 0) {
      CopyAll(std::as_bytes(std::span(transfer.payload)), room.begin());
      whole.local = staged.buffer->RangeOf(room.first(transfer.length));
      room = room.subspan(transfer.length);
    }
    ranges = ranges.subspan(transfer.ranges.size());
    if (transfer.operation == Operation::kSend) {
      staged.messages.push_back(whole);
    } else {
      RDMAD_ASSIGN_OR_RETURN(staged.messages, PlanOneSided(status, whole, transfer.remote_offset));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Generation> NamedEndpoint::Start(std::span<const Transfer> transfers,
                                                std::optional<Generation> generation,
                                                TaskPool& pool, const TransferDone& done) {
  Generation current = 0;
  RDMAD_RETURN_IF_ERROR(With({}, [&](Endpoint& endpoint) {
    const EndpointStatus status = endpoint.status();
    current = status.generation;
    RDMAD_RETURN_IF_ERROR(CheckCurrent(status, generation));
    return transfers.empty() ? CheckCanSend(status, 0) : StartLocked(transfers, status, pool, done);
  }));
  if (transfers.empty()) pool.Post([done] { done({}, {}); });
  return current;
}

absl::Status NamedEndpoint::StartLocked(std::span<const Transfer> transfers,
                                        const EndpointStatus& status, TaskPool& pool,
                                        const TransferDone& done) {
  // Checked here too, so that a transfer that cannot start registers no memory.
  for (const Transfer& transfer : transfers) {
    RDMAD_RETURN_IF_ERROR(
        transfer.operation == Operation::kSend
            ? CheckCanSend(status, transfer.length)
            : CheckCanReach(status, transfer.operation, transfer.remote_offset, transfer.length));
  }
  const size_t staged_bytes = StagedBytes(transfers);
  RDMAD_ASSIGN_OR_RETURN(const auto ticket, staging_->Stage(*endpoint_, staged_bytes));
  // The worker may neither free registered memory nor call gRPC. The registry keeps this object
  // alive until every send has ended.
  const size_t read_bytes = transfers.front().operation == Operation::kRead ? staged_bytes : 0;
  const auto on_worker = [=, this, &pool](const SendOutcome& outcome) {
    pool.Post([=, self = shared_from_this()] {
      absl::StatusOr<std::string> read = self->Finish(ticket, outcome.status.ok() ? read_bytes : 0);
      read.ok() ? done(outcome, *std::move(read)) : done({.status = read.status()}, {});
    });
  };
  absl::Status queued = Compose(transfers, *endpoint_, status, *ticket);
  // The generation keeps one peer's rkey from going to the next.
  if (queued.ok()) queued = endpoint_->Send(ticket->messages, on_worker, status.generation);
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

void NamedEndpoint::CountSendStream(int change) {
  const std::shared_lock lock(life_mutex_);
  if (staging_ != nullptr) staging_->CountStream(change);
}

}  // namespace rdmad
