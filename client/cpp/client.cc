#include "client/cpp/client.h"

#include <grpcpp/channel.h>

#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "base/status.h"
#include "base/text.h"
#include "client/cpp/grpc_message_stream.h"
#include "client/cpp/grpc_subscribe_call.h"
#include "rdmad/v1/control.grpc.pb.h"
#include "rdmad/v1/data.grpc.pb.h"
#include "rpc/channel.h"

namespace rdmad {

constexpr const char* kNoAnswer = "no answer from rdmad";

// What a call needs to explain its end, even after the client is gone.
struct CallExplainer {
  absl::Status operator()(const grpc::Status& raw) const;

  Target target;
  bool has_tls = false;
  std::shared_ptr<grpc::Channel> channel;
};

// The daemon's own messages stand alone. These come from gRPC, and name no cure.
absl::Status CallExplainer::operator()(const grpc::Status& raw) const {
  absl::Status status = FromGrpc(raw);
  if (absl::IsUnimplemented(status) && status.message().empty()) {
    return absl::UnimplementedError(absl::StrFormat(
        "the server at %s lacks this call; give rdmad's --listen address, not --peer-listen, or "
        "update it",
        target.ToString()));
  }
  if (absl::StrContains(status.message(), "Received message larger than max")) {
    return {status.code(), std::string(status.message()) +
                               "; send less in one call, or raise rdmad's --max-request"};
  }
  const bool unreachable =
      absl::IsUnavailable(status) && channel->GetState(false) != GRPC_CHANNEL_READY;
  if (!unreachable && !absl::IsDeadlineExceeded(status)) return status;
  return {status.code(), absl::StrFormat("%s at %s (%s); check that it runs and listens there%s",
                                         kNoAnswer, target.ToString(), status.message(),
                                         ConnectionHint(target, has_tls, status))};
}

namespace {

using ControlStub = v1::Control::Stub;

template <typename Response>
class GrpcStream final : public ResponseStream<Response> {
 public:
  template <typename Open>
  GrpcStream(const CallExplainer& explain, Open open)
      : explain_(explain), reader_(open(&context_)) {}

  ~GrpcStream() override {
    context_.TryCancel();
    while (Read().ok()) {
    }
  }

  absl::StatusOr<Response> Read() override {
    RDMAD_RETURN_IF_ERROR(end_);
    if (Response response; reader_->Read(&response)) return response;
    end_ = explain_(reader_->Finish());
    if (end_.ok()) end_ = absl::OutOfRangeError("the stream has ended");
    return end_;
  }

  void Cancel() override { context_.TryCancel(); }

 private:
  const CallExplainer& explain_;
  grpc::ClientContext context_;
  const std::unique_ptr<grpc::ClientReader<Response>> reader_;
  absl::Status end_;
};

}  // namespace

struct Client::Connection {
  Connection(const Target& target, const std::optional<Tls>& tls,
             std::chrono::nanoseconds call_timeout)
      : timeout(call_timeout),
        explain{target, tls.has_value(), OpenChannel(target, tls)},
        control(explain.channel),
        data(explain.channel) {}

  template <typename Request, typename Response>
  absl::StatusOr<Response> Call(
      grpc::Status (ControlStub::*method)(grpc::ClientContext*, const Request&, Response*),
      const Request& request, std::chrono::nanoseconds at_most = std::chrono::nanoseconds::max()) {
    grpc::ClientContext context;
    context.set_deadline(std::chrono::system_clock::now() + std::min(timeout, at_most));
    Response response;
    absl::Status status = explain((control.*method)(&context, request, &response));
    if (status.ok()) return response;
    const auto& trailers = context.GetServerTrailingMetadata();
    const auto field = trailers.find(kFieldTrailer);
    if (field == trailers.end()) return status;
    return AboutField({field->second.data(), field->second.size()}, std::move(status));
  }

  template <typename Request>
  absl::StatusOr<v1::Endpoint> CallByName(
      grpc::Status (ControlStub::*method)(grpc::ClientContext*, const Request&, v1::Endpoint*),
      const std::string& name, uint64_t generation, Request request = {}) {
    request.set_name(name);
    request.set_generation(generation);
    return Call(method, request);
  }

  template <typename Request, typename Response>
  absl::StatusOr<Response> Transfer(grpc::Status (v1::Data::Stub::*method)(grpc::ClientContext*,
                                                                           const Request&,
                                                                           Response*),
                                    const Request& request) {
    grpc::ClientContext context;
    Response response;
    const absl::Status status = explain((data.*method)(&context, request, &response));
    if (status.ok()) return response;
    return absl::StartsWith(status.message(), kNoAnswer) ? WithContext("outcome unknown", status)
                                                         : status;
  }

  const std::chrono::nanoseconds timeout;
  const CallExplainer explain;
  ControlStub control;
  v1::Data::Stub data;
};

absl::StatusOr<std::unique_ptr<Client>> Client::Create(std::string_view target, const TlsFiles& tls,
                                                       std::chrono::nanoseconds timeout) {
  if (timeout.count() <= 0)
    return absl::InvalidArgumentError("the timeout is not above 0; give a longer one");
  RDMAD_ASSIGN_OR_RETURN(const Target parsed, Target::Parse(target));
  RDMAD_ASSIGN_OR_RETURN(const std::optional<Tls> loaded, Tls::Load(tls));
  return std::unique_ptr<Client>(new Client(std::make_unique<Connection>(
      parsed, loaded, std::min<std::chrono::nanoseconds>(timeout, Subscription::kForever))));
}

Client::Client(std::unique_ptr<Connection> connection) : connection_(std::move(connection)) {}

Client::~Client() = default;

absl::StatusOr<v1::GetVersionResponse> Client::GetVersion() const {
  return connection_->Call(&ControlStub::GetVersion, v1::GetVersionRequest());
}

absl::Status Client::CheckFullAccess() const {
  return connection_->Call(&ControlStub::CheckFullAccess, v1::CheckFullAccessRequest()).status();
}

absl::StatusOr<v1::ListDevicesResponse> Client::ListDevices() const {
  return connection_->Call(&ControlStub::ListDevices, v1::ListDevicesRequest());
}

absl::StatusOr<v1::Diagnosis> Client::Diagnose(const std::string& name) const {
  v1::DiagnoseRequest request;
  request.set_name(name);
  return connection_->Call(&ControlStub::Diagnose, request);
}

absl::StatusOr<v1::Endpoint> Client::CreateEndpoint(
    const v1::CreateEndpointRequest& request) const {
  return connection_->Call(&ControlStub::CreateEndpoint, request);
}

absl::StatusOr<v1::Endpoint> Client::ConnectEndpoint(
    const v1::ConnectEndpointRequest& request) const {
  return connection_->Call(&ControlStub::ConnectEndpoint, request);
}

absl::StatusOr<v1::Endpoint> Client::GetEndpoint(const std::string& name,
                                                 uint64_t generation) const {
  return connection_->CallByName(&ControlStub::GetEndpoint, name, generation);
}

absl::StatusOr<v1::Endpoint> Client::ResetEndpoint(const std::string& name,
                                                   uint64_t generation) const {
  return connection_->CallByName(&ControlStub::ResetEndpoint, name, generation);
}

absl::StatusOr<v1::Endpoint> Client::StopEndpoint(const std::string& name,
                                                  uint64_t generation) const {
  return connection_->CallByName(&ControlStub::StopEndpoint, name, generation);
}

absl::StatusOr<v1::Endpoint> Client::DeleteEndpoint(const std::string& name,
                                                    const DeleteOptions& options) const {
  v1::DeleteEndpointRequest request;
  request.set_force(options.force);
  return connection_->CallByName(&ControlStub::DeleteEndpoint, name, options.generation, request);
}

absl::StatusOr<v1::Reader> Client::DeleteReader(const v1::DeleteReaderRequest& request) const {
  return connection_->Call(&ControlStub::DeleteReader, request);
}

absl::StatusOr<v1::Endpoint> Client::PeekAtEndpoint(const std::string& name,
                                                    std::chrono::nanoseconds timeout,
                                                    uint32_t event_count) const {
  v1::GetEndpointRequest request;
  request.set_event_count(event_count);
  request.set_name(name);
  return connection_->Call(&ControlStub::GetEndpoint, request, timeout);
}

absl::StatusOr<v1::ReloadResponse> Client::Reload(bool force) const {
  v1::ReloadRequest request;
  request.set_force(force);
  return connection_->Call(&ControlStub::Reload, request);
}

absl::StatusOr<v1::ListEndpointsResponse> Client::ListEndpoints() const {
  v1::ListEndpointsResponse all;
  v1::ListEndpointsRequest request;
  do {
    RDMAD_ASSIGN_OR_RETURN(const auto page,
                           connection_->Call(&ControlStub::ListEndpoints, request));
    all.mutable_endpoints()->MergeFrom(page.endpoints());
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  return all;
}

absl::StatusOr<v1::SendResponse> Client::Send(const v1::SendRequest& request) const {
  return connection_->Transfer(&v1::Data::Stub::Send, request);
}

absl::StatusOr<v1::WriteResponse> Client::Write(const v1::WriteRequest& request) const {
  return connection_->Transfer(&v1::Data::Stub::Write, request);
}

absl::StatusOr<v1::ReadResponse> Client::Read(const v1::ReadRequest& request) const {
  return connection_->Transfer(&v1::Data::Stub::Read, request);
}

std::unique_ptr<MessageStream> Client::SendStream(const std::string& name,
                                                  uint64_t generation) const {
  return std::make_unique<GrpcMessageStream>(connection_->data, name, generation,
                                             connection_->explain);
}

absl::StatusOr<std::unique_ptr<MappedFile>> Client::MapRegion(const std::string& name,
                                                              bool writable) const {
  RDMAD_ASSIGN_OR_RETURN(const v1::Endpoint endpoint, GetEndpoint(name));
  if (!endpoint.has_region()) {
    return absl::FailedPreconditionError(Quote(name) + " has no region; create it with one");
  }
  const v1::Region& region = endpoint.region();
  if (writable && !region.local_write()) {
    return absl::PermissionDeniedError("the region of " + Quote(name) +
                                       " is not for clients to write; create it with local_write");
  }
  return MappedFile::Map(region.path(), region.size_bytes(),
                         writable ? MappedFile::Access::kWrite : MappedFile::Access::kRead);
}

SubscribeCall::Opener Client::SubscribeOpener() const {
  return [stub = connection_->data,
          explain = connection_->explain](const v1::SubscribeRequest& first) mutable {
    return std::make_unique<GrpcSubscribeCall>(stub, first, explain);
  };
}

absl::StatusOr<std::unique_ptr<Subscription>> Client::Subscribe(
    const std::string& name, const SubscribeOptions& options) const {
  const auto abandon = [&] {
    v1::DeleteReaderRequest request;
    request.set_name(name);
    request.set_reader(options.group.empty() ? options.reader : options.group);
    request.set_force(true);
    DeleteReader(request).IgnoreError();
  };
  return Subscription::Open({SubscribeOpener(), abandon, connection_->timeout}, name, options);
}

std::unique_ptr<ResponseStream<v1::WatchEndpointsResponse>> Client::WatchEndpoints(
    const v1::WatchEndpointsRequest& request) const {
  return std::make_unique<GrpcStream<v1::WatchEndpointsResponse>>(
      connection_->explain,
      [&](auto* context) { return connection_->control.WatchEndpoints(context, request); });
}

std::unique_ptr<ResponseStream<v1::FrameBatch>> Client::WatchFrames(
    const v1::WatchFramesRequest& request) const {
  return std::make_unique<GrpcStream<v1::FrameBatch>>(connection_->explain, [&](auto* context) {
    return connection_->data.WatchFrames(context, request);
  });
}

std::unique_ptr<ResponseStream<v1::SniffResponse>> Client::Sniff(const std::string& name) const {
  v1::SniffRequest request;
  request.set_name(name);
  return std::make_unique<GrpcStream<v1::SniffResponse>>(connection_->explain, [&](auto* context) {
    return connection_->data.Sniff(context, request);
  });
}

}  // namespace rdmad
