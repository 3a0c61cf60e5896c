#include <grpcpp/channel.h>

#include "absl/strings/str_format.h"
#include "dataplane/base/status.h"
#include "dataplane/verbs/discovery.h"
#include "proto/conversions.h"
#include "rdmad/v1/control.grpc.pb.h"
#include "server/peer_handshake.h"
#include "server/reactors.h"
#include "server/requests.h"
#include "server/responses.h"
#include "server/services.h"

namespace rdmad {
namespace {

using Context = grpc::CallbackServerContext;
using EndpointResult = absl::StatusOr<v1::Endpoint>;

// Keeps a page below gRPC's default limit of 4 MiB.
constexpr uint32_t kLargestPage = 2000;
constexpr std::chrono::milliseconds kPeerCallTimeout{10'000};
// Two such calls still fit in the time that the daemon has to stop.
constexpr std::chrono::milliseconds kDetachedCallTimeout{500};

class GrpcPeer final : public PeerDaemon {
 public:
  GrpcPeer(const Target& target, const Context& caller)
      : target_(target), caller_(caller), stub_(v1::Control::NewStub(OpenChannel(target))) {}

  EndpointResult Get(const v1::GetEndpointRequest& request) override {
    return Call(&v1::Control::Stub::GetEndpoint, request);
  }
  EndpointResult Connect(const v1::ConnectEndpointRequest& request) override {
    return Call(&v1::Control::Stub::ConnectEndpoint, request);
  }
  EndpointResult Reset(const v1::ResetEndpointRequest& request) override {
    return Call(&v1::Control::Stub::ResetEndpoint, request);
  }
  void Detach() override { detached_ = true; }

 private:
  template <typename Method, typename Request>
  EndpointResult Call(Method method, const Request& request) {
    // Unless detached, it ends with the caller's call, and so with the daemon.
    const auto context = detached_ ? std::make_unique<grpc::ClientContext>()
                                   : grpc::ClientContext::FromCallbackServerContext(caller_);
    context->set_deadline(std::chrono::system_clock::now() +
                          (detached_ ? kDetachedCallTimeout : kPeerCallTimeout));
    v1::Endpoint response;
    const absl::Status status = FromGrpc((*stub_.*method)(context.get(), request, &response));
    if (status.ok()) return response;
    if (absl::IsUnavailable(status) || absl::IsDeadlineExceeded(status)) {
      return absl::UnavailableError(
          absl::StrFormat("the peer at %s is unavailable (%s); check that rdmad listens there",
                          target_.ToString(), status.message()));
    }
    return WithContext("the peer at " + target_.ToString() + " refused", status);
  }

  const Target target_;
  const Context& caller_;
  const std::unique_ptr<v1::Control::Stub> stub_;
  bool detached_ = false;
};

class ControlService final : public v1::Control::CallbackService {
 public:
  ControlService(EndpointRegistry& registry, EndpointEvents& events, StreamPump& pump)
      : registry_(registry), events_(events), pump_(pump) {}

  grpc::ServerUnaryReactor* ListDevices(Context* context, const v1::ListDevicesRequest* /*request*/,
                                        v1::ListDevicesResponse* response) override {
    return AnswerOn(queries_, context, response, [] {
      v1::ListDevicesResponse list;
      for (const auto& device : verbs::ListDevices()) *list.add_devices() = ToProto(device);
      return list;
    });
  }

  grpc::ServerUnaryReactor* CreateEndpoint(Context* context,
                                           const v1::CreateEndpointRequest* request,
                                           v1::Endpoint* response) override {
    return AnswerOn(changes_, context, response, [=, this]() -> EndpointResult {
      RDMAD_ASSIGN_OR_RETURN(const EndpointConfig config, ParseConfig(*request));
      RDMAD_ASSIGN_OR_RETURN(const auto endpoint, registry_.Create(request->name(), config));
      return endpoint->Describe();
    });
  }

  grpc::ServerUnaryReactor* ConnectEndpoint(Context* context,
                                            const v1::ConnectEndpointRequest* request,
                                            v1::Endpoint* response) override {
    TaskPool& pool = request->has_peer() ? handshakes_ : changes_;
    return AnswerOn(pool, context, response, [=, this]() -> EndpointResult {
      RDMAD_ASSIGN_OR_RETURN(const auto endpoint, registry_.Find(request->name()));
      RDMAD_RETURN_IF_ERROR(request->has_peer() ? ConnectPeer(*endpoint, *request, *context)
                                                : ConnectRemote(*endpoint, *request));
      return endpoint->Describe();
    });
  }

  grpc::ServerUnaryReactor* GetEndpoint(Context* context, const v1::GetEndpointRequest* request,
                                        v1::Endpoint* response) override {
    return AnswerOn(queries_, context, response, [=, this]() -> EndpointResult {
      RDMAD_ASSIGN_OR_RETURN(const auto endpoint, registry_.Find(request->name()));
      return endpoint->Describe(GenerationOf(*request));
    });
  }

  grpc::ServerUnaryReactor* ListEndpoints(Context* context, const v1::ListEndpointsRequest* request,
                                          v1::ListEndpointsResponse* response) override {
    return AnswerOn(queries_, context, response, [=, this] { return ListPage(*request); });
  }

  grpc::ServerWriteReactor<v1::WatchEndpointsResponse>* WatchEndpoints(
      Context* /*context*/, const v1::WatchEndpointsRequest* request) override {
    using Stream = PumpedStream<v1::WatchEndpointsResponse>;
    return new Stream(pump_, [&]() -> Stream::Source {
      if (!request->name().empty())
        RDMAD_RETURN_IF_ERROR(CheckEndpointName("name", request->name()));
      return events_.Watch(request->name());
    }());
  }

  grpc::ServerUnaryReactor* ResetEndpoint(Context* context, const v1::ResetEndpointRequest* request,
                                          v1::Endpoint* response) override {
    return AnswerOn(changes_, context, response, [=, this]() -> EndpointResult {
      RDMAD_ASSIGN_OR_RETURN(const auto endpoint, registry_.Find(request->name()));
      RDMAD_RETURN_IF_ERROR(
          endpoint->With({}, [&](Endpoint& self) { return self.Reset(GenerationOf(*request)); }));
      return endpoint->Describe();
    });
  }

  grpc::ServerUnaryReactor* DeleteEndpoint(Context* context,
                                           const v1::DeleteEndpointRequest* request,
                                           v1::Endpoint* response) override {
    return AnswerOn(changes_, context, response, [=, this] {
      return registry_.Delete(request->name(), GenerationOf(*request));
    });
  }

 private:
  static absl::Status ConnectRemote(NamedEndpoint& endpoint,
                                    const v1::ConnectEndpointRequest& request) {
    if (!request.has_remote()) {
      return absl::InvalidArgumentError(
          "there is nothing to connect to; give remote (qpn, psn and gid) or peer (target and "
          "name)");
    }
    RDMAD_ASSIGN_OR_RETURN(const Address remote, ParseAddress("remote", request.remote()));
    return endpoint.With({}, [&](Endpoint& self) {
      return self.Connect(remote, request.replace(), GenerationOf(request));
    });
  }

  static absl::Status ConnectPeer(NamedEndpoint& endpoint,
                                  const v1::ConnectEndpointRequest& request,
                                  const Context& context) {
    const absl::StatusOr<Target> target = Target::Parse(request.peer().target());
    if (!target.ok()) return WithContext("peer.target", target.status());
    RDMAD_RETURN_IF_ERROR(CheckEndpointName("peer.name", request.peer().name()));
    GrpcPeer peer(*target, context);
    return ConnectToPeer(endpoint, peer, request);
  }

  v1::ListEndpointsResponse ListPage(const v1::ListEndpointsRequest& request) const {
    const size_t size =
        request.page_size() == 0 ? kLargestPage : std::min(request.page_size(), kLargestPage);
    std::vector<EndpointRegistry::Handle> page = registry_.List(request.page_token(), size + 1);
    v1::ListEndpointsResponse response;
    if (page.size() > size) {
      page.pop_back();
      response.set_next_page_token(page.back()->name());
    }
    for (const auto& endpoint : page) {
      // It fails only for an endpoint that was deleted just now.
      if (EndpointResult proto = endpoint->Describe(); proto.ok()) {
        *response.add_endpoints() = *std::move(proto);
      }
    }
    return response;
  }

  EndpointRegistry& registry_;
  EndpointEvents& events_;
  StreamPump& pump_;
  // Apart, so that a slow change cannot hide the daemon's state, and so that a handshake, which
  // waits for the peer's queries and changes, can never be what those are waiting for.
  TaskPool queries_{"rdmad-query", 2};
  TaskPool changes_{"rdmad-change", 8};
  TaskPool handshakes_{"rdmad-peer", 8};
};

}  // namespace

std::unique_ptr<grpc::Service> MakeControlService(EndpointRegistry& registry,
                                                  EndpointEvents& events, StreamPump& pump) {
  return std::make_unique<ControlService>(registry, events, pump);
}

}  // namespace rdmad
