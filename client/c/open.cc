#include <google/protobuf/util/time_util.h>

#include <sys/timerfd.h>

#include <cstdio>
#include <cstdlib>

#include "base/status.h"
#include "base/unique_fd.h"
#include "client/cpp/client.h"
#include "client/cpp/subscribe_request.h"
#include "ring/c_reader.h"
#include "rpc/channel.h"

namespace rdmad {
namespace {

std::string TextOf(const char* text) { return text != nullptr ? text : ""; }

class GrpcLease final : public ring::Lease {
 public:
  GrpcLease(std::unique_ptr<SubscribeCall> call, Rejoiner rejoiner)
      : call_(std::move(call)), rejoiner_(std::move(rejoiner)) {}

  std::string WhyOver() override {
    const absl::Status end = WhyRingIsOver(*call_);
    return rejoiner_.Begin(end)    ? ""
           : end.message().empty() ? end.ToString()
                                   : std::string(end.message());
  }

  std::unique_ptr<ring::Attachment> Rejoin(const ring::ResumePoint& point,
                                           std::chrono::nanoseconds timeout,
                                           std::string& error) override {
    auto joined = rejoiner_.Try(point, timeout);
    error = std::string(joined.status().message());
    if (!joined.ok() || !*joined) return nullptr;
    call_ = std::move((*joined)->call);
    return std::move((*joined)->ring);
  }

  int RejoinTimer() override {
    if (!timer_.valid()) timer_ = UniqueFd(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC));
    const itimerspec once{
        .it_value = {.tv_nsec = std::chrono::nanoseconds(Rejoiner::kPause).count()}};
    return timerfd_settime(timer_.get(), 0, &once, nullptr) == 0 ? timer_.get() : -1;
  }

 private:
  std::unique_ptr<SubscribeCall> call_;
  Rejoiner rejoiner_;
  UniqueFd timer_;
};

v1::SubscribeRequest RequestOf(const char* endpoint, const rdmad_reader_options& options) {
  v1::SubscribeRequest request;
  request.set_name(TextOf(endpoint));
  request.set_reader(TextOf(options.reader));
  request.set_create_reader(options.create_reader != 0);
  request.set_lossless(options.lossy == 0);
  request.set_ring(true);
  if (!TextOf(options.group).empty()) {
    SetMembership(options.group, options.most_held,
                  std::chrono::nanoseconds(options.hold_timeout_ns), request);
  }
  request.mutable_channels()->Add(options.channels, options.channels + options.channel_count);
  *request.mutable_gather_time() =
      google::protobuf::util::TimeUtil::NanosecondsToDuration(options.gather_ns);
  return request;
}

absl::StatusOr<rdmad_reader*> Open(const char* endpoint, const rdmad_reader_options& options) {
  const v1::SubscribeRequest request = RequestOf(endpoint, options);
  RDMAD_RETURN_IF_ERROR(CheckNamedIsLossless(request));
  const bool is_member = !request.group().empty();
  std::string server = TextOf(options.server);
  if (server.empty()) server = TextOf(std::getenv("RDMAD_SERVER"));
  RDMAD_ASSIGN_OR_RETURN(
      const auto client,
      Client::Create(server.empty() ? kDefaultTarget : server,
                     {TextOf(options.tls_ca), TextOf(options.tls_cert), TextOf(options.tls_key)}));
  std::unique_ptr<SubscribeCall> call = client->SubscribeOpener()(request);
  RDMAD_ASSIGN_OR_RETURN(const auto first, call->Read(SubscribeCall::Deadline::clock::now() +
                                                      Client::kDefaultTimeout));
  if (!first) return absl::DeadlineExceededError("no answer from rdmad; check that it runs");
  RDMAD_RETURN_IF_ERROR(CheckKnowsGroups(request, first->attachment()));
  auto ring = OpenRing(first->attachment());
  if (ring.ok()) {
    Rejoiner rejoiner(client->SubscribeOpener(), request, first->attachment(),
                      options.restart_timeout_ns == 0
                          ? kDefaultRestartTimeout
                          : std::chrono::nanoseconds(options.restart_timeout_ns));
    return new rdmad_reader{
        .attachments = {*std::move(ring),
                        {first->attachment().first_sequence()},
                        rejoiner.is_on(),
                        is_member},
        .lease = std::make_unique<GrpcLease>(std::move(call), std::move(rejoiner)),
        .in_place = options.in_place != 0,
        .turns = is_member ? std::make_unique<ring::Turns>() : nullptr};
  }
  RDMAD_RETURN_IF_ERROR(GiveUpRing(*call));
  // Or a reader that nobody knows of would stop the sender.
  if (first->attachment().reader_is_new()) {
    v1::DeleteReaderRequest abandon;
    abandon.set_name(request.name());
    abandon.set_reader(first->attachment().reader());
    abandon.set_force(true);
    client->DeleteReader(abandon).IgnoreError();
  }
  return ring.status();
}

}  // namespace
}  // namespace rdmad

rdmad_reader* rdmad_reader_open(const char* endpoint, const rdmad_reader_options* options,
                                char* error, size_t error_bytes) {
  const auto reader = rdmad::Open(endpoint, options != nullptr ? *options : rdmad_reader_options{});
  if (error != nullptr) {
    std::snprintf(error, error_bytes, "%s", std::string(reader.status().message()).c_str());
  }
  return reader.value_or(nullptr);
}
