#include "server/endpoints/named_endpoint.h"

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "base/text.h"
#include "dataplane/endpoint_checks.h"
#include "server/messages/responses.h"

namespace rdmad {
namespace {

void AddFramingNotes(const FramingStats& framing, v1::Endpoint& proto) {
  const auto note = [&](uint64_t count, const char* why) {
    if (count > 0) proto.add_notes(absl::StrFormat("%d frames are UNKNOWN, since %s", count, why));
  };
  note(framing.unmatched_crcs,
       "they failed their CRC before any frame had matched; if the sender's is not CRC-32/JAMCRC, "
       "create the endpoint with options.skip_frame_crc");
  note(framing.missing_crcs,
       "their CRC is 0, and without one a device hides lost packets; make the sender compute it, "
       "or use the soft engine");
  note(framing.unguarded_pages,
       "the sender writes one page twice running, and a device does not show when it starts; give "
       "it two or more pages to fill in turn");
}

}  // namespace

absl::Status TooManyReaders(uint32_t limit) {
  return absl::ResourceExhaustedError(absl::StrFormat(
      "an endpoint may have %d readers; end or delete some, or raise rdmad's --max-readers",
      limit));
}

NamedEndpoint::NamedEndpoint(std::string name, EndpointConfig requested,
                             std::unique_ptr<Endpoint> endpoint,
                             std::shared_ptr<StreamPump::Signal> reader_news,
                             ConnectionControl::OnReport on_link, uint32_t most_readers)
    : name_(std::move(name)),
      requested_(std::move(requested)),
      reader_news_(std::move(reader_news)),
      most_readers_(most_readers),
      endpoint_(std::move(endpoint)),
      staging_(std::make_unique<SendStaging>()),
      connection_(*this, std::move(on_link)) {}

absl::Status NamedEndpoint::With(std::optional<Generation> generation,
                                 const std::function<absl::Status(Endpoint&)>& action) {
  const std::shared_lock lock(life_mutex_);
  absl::Status status = CheckCurrent(
      endpoint_ != nullptr ? endpoint_->status() : EndpointStatus{.state = EndpointState::kDeleted},
      generation);
  if (status.ok()) status = action(*endpoint_);
  return status.ok() ? status : WithContext(Quote(name_), status);
}

absl::Status NamedEndpoint::WithRoomForReader(
    const std::string& name, std::optional<Generation> generation,
    const std::function<absl::Status(Endpoint&)>& attach) {
  return With(generation, [&](Endpoint& endpoint) {
    const std::lock_guard lock(attach_mutex_);
    const std::vector<ReaderStats> readers = endpoint.stats().readers;
    if (readers.size() >= most_readers_ &&
        std::ranges::count(readers, name, &ReaderStats::name) == 0) {
      return TooManyReaders(most_readers_);
    }
    return attach(endpoint);
  });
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
  if (v1::Link link = connection_.report(); link.kind() != v1::Link::KIND_UNSPECIFIED) {
    *proto.mutable_link() = std::move(link);
  }
  const EndpointStats stats = endpoint_->stats();
  *proto.mutable_stats() = ToProto(stats);
  if (proto.stats().has_seen_psn()) {
    proto.add_notes(absl::StrFormat(
        "nothing has arrived in sequence: PSN %d is due, and the peer last sent %d; connect with "
        "the PSN that it sends first, or make it start again from that one",
        proto.stats().expected_psn(), proto.stats().seen_psn()));
  }
  if (stats.longest_too_large > 0) {
    proto.add_notes(absl::StrFormat(
        "datagrams of up to %d bytes were dropped, since a slot holds %d; create the endpoint with "
        "a larger slot_bytes",
        stats.longest_too_large, proto.slot_bytes()));
  }
  if (stats.image && !stats.image->last_fault.empty()) {
    proto.add_notes("a packet did not fit the image's description: " + stats.image->last_fault);
  }
  AddFramingNotes(stats.framing, proto);
  for (const ReaderStats& reader : stats.readers) *proto.add_readers() = ToProto(reader);
  return proto;
}

absl::Status NamedEndpoint::ConnectTo(const Address& remote, bool replace,
                                      std::optional<Generation> generation) {
  return connection_.Transact({}, [&](ConnectionControl::Transaction& transaction) {
    const ConnectionState before = transaction.state();
    RDMAD_RETURN_IF_ERROR(CheckRunning(before, generation));
    const bool is_same = IsConnectedTo(before, remote);
    if (is_same && !replace) return absl::OkStatus();
    if (!replace && CheckUnconnected(before).ok()) RDMAD_RETURN_IF_ERROR(CheckFree(before));
    // Who gives a generation relies on the address that goes with it.
    if (!generation) RDMAD_RETURN_IF_ERROR(transaction.endpoint().MoveTowards({&remote.gid, 1}));
    absl::Status connected = transaction.endpoint().Connect(remote, replace);
    if ((connected.ok() && !is_same) || transaction.state().generation != before.generation) {
      transaction.EndLink();
    }
    return connected;
  });
}

absl::Status NamedEndpoint::Reset(std::optional<Generation> generation) {
  return connection_.Transact({}, [&](ConnectionControl::Transaction& transaction) {
    RDMAD_RETURN_IF_ERROR(CheckRunning(transaction.state(), generation));
    transaction.EndLink();
    return transaction.endpoint().Reset();
  });
}

absl::Status NamedEndpoint::Stop(std::optional<Generation> generation) {
  RDMAD_RETURN_IF_ERROR(With({}, [&](Endpoint& endpoint) { return endpoint.Stop(generation); }));
  connection_.EndForGood();
  Remember();
  return absl::OkStatus();
}

absl::StatusOr<v1::Reader> NamedEndpoint::DeleteReader(const v1::DeleteReaderRequest& request) {
  v1::Reader last;
  RDMAD_RETURN_IF_ERROR(With(GenerationOf(request), [&](Endpoint& endpoint) -> absl::Status {
    RDMAD_ASSIGN_OR_RETURN(const ReaderStats stats,
                           endpoint.DeleteReader(request.reader(), request.force()));
    last = ToProto(stats);
    return absl::OkStatus();
  }));
  return last;
}

absl::StatusOr<v1::Endpoint> NamedEndpoint::Destroy(std::optional<Generation> generation,
                                                    bool force) {
  bool running = true;
  const absl::Status closed = With(generation, [&](Endpoint& endpoint) {
    absl::Status status =
        force ? endpoint.Delete(generation) : endpoint.DeleteUnlessPending(generation);
    // One that is refused may have been stopped.
    running = CheckRunning(endpoint.status(), {}).ok();
    return status;
  });
  if (!running) connection_.EndForGood();
  if (!closed.ok()) {
    Remember();
    return closed;
  }
  file_.Remove();
  return Free();
}

v1::Endpoint NamedEndpoint::Free() {
  if (deletion_ != nullptr) deletion_->Raise();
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
