#include "dataplane/base/status.h"
#include "dataplane/verbs/discovery.h"
#include "proto/conversions.h"
#include "rdmad/v1/control.grpc.pb.h"
#include "server/cm_link.h"
#include "server/kept_link.h"
#include "server/reactors.h"
#include "server/requests.h"
#include "server/responses.h"
#include "server/services.h"
#include "server/settings.h"

namespace rdmad {
namespace {

using Context = grpc::CallbackServerContext;
using EndpointResult = absl::StatusOr<v1::Endpoint>;

// Keeps a page below gRPC's default limit of 4 MiB.
constexpr uint32_t kLargestPage = 2000;

class ControlService final : public v1::Control::CallbackService {
 public:
  ControlService(EndpointRegistry& registry, EndpointEvents& events, StreamPump& pump,
                 PeerDirectory& peers)
      : registry_(registry), events_(events), pump_(pump), peers_(peers) {}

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
    TaskPool& pool = request->has_peer() || request->has_dial() ? handshakes_ : changes_;
    return AnswerOn(pool, context, response, [=, this]() -> EndpointResult {
      RDMAD_ASSIGN_OR_RETURN(const auto endpoint, registry_.Find(request->name()));
      RDMAD_RETURN_IF_ERROR(Connect(*endpoint, *request));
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
    return Stream::Start(pump_, [&]() -> Stream::Source {
      if (!request->name().empty())
        RDMAD_RETURN_IF_ERROR(CheckEndpointName("name", request->name()));
      return events_.Watch(request->name());
    }());
  }

  grpc::ServerUnaryReactor* ResetEndpoint(Context* context, const v1::ResetEndpointRequest* request,
                                          v1::Endpoint* response) override {
    return AnswerOn(changes_, context, response, [=, this]() -> EndpointResult {
      RDMAD_ASSIGN_OR_RETURN(const auto endpoint, registry_.Find(request->name()));
      RDMAD_RETURN_IF_ERROR(endpoint->Reset(GenerationOf(*request)));
      return endpoint->Describe();
    });
  }

  grpc::ServerUnaryReactor* StopEndpoint(Context* context, const v1::StopEndpointRequest* request,
                                         v1::Endpoint* response) override {
    return AnswerOn(changes_, context, response, [=, this]() -> EndpointResult {
      RDMAD_ASSIGN_OR_RETURN(const auto endpoint, registry_.Find(request->name()));
      RDMAD_RETURN_IF_ERROR(endpoint->Stop(GenerationOf(*request)));
      return endpoint->Describe();
    });
  }

  grpc::ServerUnaryReactor* DeleteEndpoint(Context* context,
                                           const v1::DeleteEndpointRequest* request,
                                           v1::Endpoint* response) override {
    return AnswerOn(changes_, context, response, [=, this] {
      return registry_.Delete(request->name(), GenerationOf(*request), request->force());
    });
  }

  grpc::ServerUnaryReactor* DeleteReader(Context* context, const v1::DeleteReaderRequest* request,
                                         v1::Reader* response) override {
    return AnswerOn(changes_, context, response, [=, this]() -> absl::StatusOr<v1::Reader> {
      RDMAD_ASSIGN_OR_RETURN(const auto endpoint, registry_.Find(request->name()));
      return endpoint->DeleteReader(*request);
    });
  }

 private:
  absl::Status Connect(NamedEndpoint& endpoint, const v1::ConnectEndpointRequest& request) {
    RDMAD_RETURN_IF_ERROR(
        endpoint.With({}, [&](Endpoint&) { return CheckTakesPeer(endpoint.requested()); }));
    if (request.has_listen() || request.has_dial()) return ConnectThroughCm(endpoint, request);
    if (request.has_peer()) {
      const absl::StatusOr<Target> target = Target::Parse(request.peer().target());
      if (!target.ok()) return WithContext("peer.target", target.status());
      RDMAD_RETURN_IF_ERROR(CheckEndpointName("peer.name", request.peer().name()));
      return ConnectToPeer(endpoint, peers_.Open(*target, !request.peer().in_background()), request,
                           links_);
    }
    if (!request.has_remote()) {
      return absl::InvalidArgumentError(
          "there is nothing to connect to; give remote (qpn, psn and gid), peer (target and name), "
          "listen or dial");
    }
    RDMAD_ASSIGN_OR_RETURN(const Address remote, ParseAddress("remote", request.remote(),
                                                              endpoint.requested().transport));
    return endpoint.ConnectTo(remote, request.replace(), GenerationOf(request));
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
  PeerDirectory& peers_;
  // Apart, so that a slow change cannot hide the daemon's state, and a peer that is down holds up
  // nothing but other handshakes.
  TaskPool links_{"rdmad-link", 8};
  TaskPool queries_{"rdmad-query", 2};
  TaskPool changes_{"rdmad-change", 8};
  TaskPool handshakes_{"rdmad-dial", 8};
};

}  // namespace

std::unique_ptr<grpc::Service> MakeControlService(EndpointRegistry& registry,
                                                  EndpointEvents& events, StreamPump& pump,
                                                  PeerDirectory& peers) {
  return std::make_unique<ControlService>(registry, events, pump, peers);
}

}  // namespace rdmad
