#include "server/named_endpoint.h"

#include "dataplane/base/status.h"
#include "dataplane/base/text.h"
#include "server/requests.h"
#include "server/responses.h"

namespace rdmad {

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
  for (const ReaderStats& reader : stats.readers) *proto.add_readers() = ToProto(reader);
  return proto;
}

void NamedEndpoint::Send(const v1::SendRequest& request, TaskPool& pool, const SendDone& done) {
  const std::optional<Generation> generation = GenerationOf(request);
  const absl::Status queued = With(generation, [&](Endpoint& endpoint) -> absl::Status {
    // Checked here too, so that a send that cannot go out registers no memory.
    RDMAD_RETURN_IF_ERROR(CheckCanSend(endpoint.status(), request.payload().size()));
    std::optional<uint32_t> immediate;
    if (request.has_immediate()) immediate = request.immediate();
    RDMAD_ASSIGN_OR_RETURN(const auto ticket,
                           staging_->Stage(endpoint, request.payload(), immediate));

    // The worker may neither free registered memory nor call gRPC. The registry keeps this object
    // alive until every send has ended.
    const auto on_worker = [this, ticket, &pool, done](const absl::Status& outcome) {
      pool.Post([self = shared_from_this(), ticket, done, outcome] {
        {
          const std::shared_lock lock(self->life_mutex_);
          if (self->staging_ != nullptr) self->staging_->Release(ticket);
        }
        done(outcome);
      });
    };
    absl::Status status = endpoint.Send({&ticket->message, 1}, on_worker, generation);
    if (!status.ok()) staging_->Release(ticket);
    return status;
  });
  if (!queued.ok()) done(queued);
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
