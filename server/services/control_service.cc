#include "base/status.h"
#include "base/text.h"
#include "base/version.h"
#include "dataplane/engines/verbs/discovery.h"
#include "dataplane/reader.h"
#include "diagnosis/host.h"
#include "rdmad/v1/control.grpc.pb.h"
#include "rpc/conversions.h"
#include "server/links/connector.h"
#include "server/messages/requests.h"
#include "server/messages/responses.h"
#include "server/services/diagnose.h"
#include "server/services/reactors.h"
#include "server/services/services.h"

namespace rdmad {
namespace {

using Context = grpc::CallbackServerContext;
using EndpointResult = absl::StatusOr<v1::Endpoint>;

constexpr uint32_t kLargestPage = 2000;

class ControlService final : public v1::Control::CallbackService {
 public:
  ControlService(const Gate& gate, EndpointRegistry& registry, EndpointEvents& events,
                 StreamPump& pump, const Connector& connector, ControlPools& pools,
                 const Dataplane::Config& host, Reloader reload)
      : gate_(gate),
        registry_(registry),
        events_(events),
        pump_(pump),
        connector_(connector),
        pools_(pools),
        host_(host),
        reload_(std::move(reload)) {}

  grpc::ServerUnaryReactor* GetVersion(Context* context, const v1::GetVersionRequest* /*request*/,
                                       v1::GetVersionResponse* response) override {
    return AnswerOn(ToLook(context), pools_.queries, context, response, [] {
      v1::GetVersionResponse answer;
      answer.set_version(std::string(kVersion));
      return answer;
    });
  }

  grpc::ServerUnaryReactor* CheckFullAccess(Context* context,
                                            const v1::CheckFullAccessRequest* /*request*/,
                                            v1::CheckFullAccessResponse* response) override {
    return AnswerOn(gate_.AdmitCall(IdentityOf(*context, gate_), v1::Config::FULL), pools_.queries,
                    context, response, [] { return v1::CheckFullAccessResponse(); });
  }

  grpc::ServerUnaryReactor* ListDevices(Context* context, const v1::ListDevicesRequest* /*request*/,
                                        v1::ListDevicesResponse* response) override {
    return AnswerOn(ToLook(context), pools_.queries, context, response, [] {
      v1::ListDevicesResponse list;
      for (const auto& device : verbs::ListDevices()) *list.add_devices() = ToProto(device);
      return list;
    });
  }

  grpc::ServerUnaryReactor* Diagnose(Context* context, const v1::DiagnoseRequest* request,
                                     v1::Diagnosis* response) override {
    return AnswerOn(ToLook(context), pools_.diagnoses, context, response, [=, this] {
      return request->name().empty() ? diagnosis::DiagnoseHost(host_)
                                     : DiagnoseEndpoint(registry_, request->name());
    });
  }

  grpc::ServerUnaryReactor* CreateEndpoint(Context* context,
                                           const v1::CreateEndpointRequest* request,
                                           v1::Endpoint* response) override {
    return Change(context, pools_.changes, "created " + Quote(request->name()), response,
                  [=, this]() -> EndpointResult {
                    RDMAD_ASSIGN_OR_RETURN(const auto endpoint, registry_.Create(*request));
                    return endpoint->Describe();
                  });
  }

  grpc::ServerUnaryReactor* ConnectEndpoint(Context* context,
                                            const v1::ConnectEndpointRequest* request,
                                            v1::Endpoint* response) override {
    TaskPool& pool =
        request->has_peer() || request->has_dial() ? pools_.handshakes : pools_.changes;
    return Change(context, pool, "connected " + Quote(request->name()), response,
                  [=, this]() -> EndpointResult {
                    RDMAD_ASSIGN_OR_RETURN(const auto endpoint, registry_.Find(request->name()));
                    RDMAD_RETURN_IF_ERROR(connector_.Connect(*endpoint, *request));
                    return endpoint->Describe();
                  });
  }

  grpc::ServerUnaryReactor* GetEndpoint(Context* context, const v1::GetEndpointRequest* request,
                                        v1::Endpoint* response) override {
    return AnswerOn(ToLook(context), pools_.queries, context, response,
                    [=, this] { return Get(*request); });
  }

  grpc::ServerUnaryReactor* ListEndpoints(Context* context, const v1::ListEndpointsRequest* request,
                                          v1::ListEndpointsResponse* response) override {
    return AnswerOn(ToLook(context), pools_.queries, context, response,
                    [=, this] { return ListPage(*request); });
  }

  grpc::ServerWriteReactor<v1::WatchEndpointsResponse>* WatchEndpoints(
      Context* context, const v1::WatchEndpointsRequest* request) override {
    using Stream = PumpedStream<v1::WatchEndpointsResponse>;
    return Stream::Start(gate_.AdmitStream(IdentityOf(*context, gate_), v1::Config::READ_ONLY),
                         pump_, [&]() -> Stream::Source {
                           if (!request->name().empty())
                             RDMAD_RETURN_IF_ERROR(CheckEndpointName("name", request->name()));
                           return events_.Watch(request->name());
                         });
  }

  grpc::ServerUnaryReactor* ResetEndpoint(Context* context, const v1::ResetEndpointRequest* request,
                                          v1::Endpoint* response) override {
    return Change(context, pools_.changes, "reset " + Quote(request->name()), response,
                  [=, this]() -> EndpointResult {
                    RDMAD_ASSIGN_OR_RETURN(const auto endpoint, registry_.Find(request->name()));
                    RDMAD_RETURN_IF_ERROR(endpoint->Reset(GenerationOf(*request)));
                    return endpoint->Describe();
                  });
  }

  grpc::ServerUnaryReactor* StopEndpoint(Context* context, const v1::StopEndpointRequest* request,
                                         v1::Endpoint* response) override {
    return Change(context, pools_.changes, "stopped " + Quote(request->name()), response,
                  [=, this]() -> EndpointResult {
                    RDMAD_ASSIGN_OR_RETURN(const auto endpoint, registry_.Find(request->name()));
                    RDMAD_RETURN_IF_ERROR(endpoint->Stop(GenerationOf(*request)));
                    return endpoint->Describe();
                  });
  }

  grpc::ServerUnaryReactor* DeleteEndpoint(Context* context,
                                           const v1::DeleteEndpointRequest* request,
                                           v1::Endpoint* response) override {
    const std::string what =
        "deleted " + Quote(request->name()) + (request->force() ? " by force" : "");
    return Change(context, pools_.changes, what, response, [=, this] {
      return registry_.Delete(request->name(), GenerationOf(*request), request->force());
    });
  }

  grpc::ServerUnaryReactor* DeleteReader(Context* context, const v1::DeleteReaderRequest* request,
                                         v1::Reader* response) override {
    const std::string what = "deleted reader " + Quote(request->reader()) + " of " +
                             Quote(request->name()) + (request->force() ? " by force" : "");
    return Change(context, pools_.changes, what, response,
                  [=, this]() -> absl::StatusOr<v1::Reader> {
                    RDMAD_ASSIGN_OR_RETURN(const auto endpoint, registry_.Find(request->name()));
                    return endpoint->DeleteReader(*request);
                  });
  }

  grpc::ServerUnaryReactor* Reload(Context* context, const v1::ReloadRequest* request,
                                   v1::ReloadResponse* response) override {
    return Change(context, pools_.changes,
                  std::string("reloaded the configuration") + (request->force() ? " by force" : ""),
                  response, [=, this] { return reload_(request->force()); });
  }

 private:
  Admission ToLook(const Context* context) const {
    return gate_.AdmitCall(IdentityOf(*context, gate_), v1::Config::READ_ONLY);
  }

  // Logs that the caller has done `what`, if `handler` succeeds.
  template <typename Response, typename Handler>
  grpc::ServerUnaryReactor* Change(Context* context, TaskPool& pool, const std::string& what,
                                   Response* response, Handler handler) const {
    const Identity caller = IdentityOf(*context, gate_);
    return AnswerOn(gate_.AdmitCall(caller, v1::Config::FULL), pool, context, response, [=] {
      absl::StatusOr<Response> result = handler();
      if (result.ok()) LogChange(caller, what);
      return result;
    });
  }

  EndpointResult Describe(const std::string& name,
                          std::optional<Generation> generation = {}) const {
    if (auto waiting = registry_.waiting().Find(name); waiting && !generation)
      return *std::move(waiting);
    RDMAD_ASSIGN_OR_RETURN(const auto endpoint, registry_.Find(name));
    return endpoint->Describe(generation);
  }

  EndpointResult Get(const v1::GetEndpointRequest& request) const {
    constexpr uint32_t kMostEvents = 100;
    RDMAD_RETURN_IF_ERROR(CheckRange("event_count", request.event_count(), 0, kMostEvents));
    RDMAD_ASSIGN_OR_RETURN(v1::Endpoint proto, Describe(request.name(), GenerationOf(request)));
    if (request.event_count() == 0 || proto.state() == v1::Endpoint::WAITING) return proto;
    RDMAD_ASSIGN_OR_RETURN(const auto endpoint, registry_.Find(request.name()));
    RDMAD_RETURN_IF_ERROR(endpoint->With(GenerationOf(request), [&](Endpoint& self) {
      for (const Event& event : Reader::LatestEvents(*self.readers(), request.event_count())) {
        *proto.add_events() = ToProto(event);
      }
      return absl::OkStatus();
    }));
    return proto;
  }

  v1::ListEndpointsResponse ListPage(const v1::ListEndpointsRequest& request) const {
    const size_t size =
        request.page_size() == 0 ? kLargestPage : std::min(request.page_size(), kLargestPage);
    // By name: null for one that waits.
    std::map<std::string, EndpointRegistry::Handle> page;
    for (const v1::Endpoint& one : registry_.waiting().List()) {
      if (one.name() > request.page_token()) page[one.name()] = nullptr;
    }
    for (const auto& one : registry_.List(request.page_token(), size + 1)) page[one->name()] = one;
    v1::ListEndpointsResponse response;
    size_t count = 0;
    size_t bytes = 0;
    for (auto entry = page.begin(); entry != page.end(); ++entry) {
      if (count++ == size || bytes >= kFullMessageBytes) {
        response.set_next_page_token(std::prev(entry)->first);
        break;
      }
      // It fails only for an endpoint that was deleted just now.
      if (EndpointResult proto =
              entry->second != nullptr ? entry->second->Describe() : Describe(entry->first);
          proto.ok()) {
        bytes += proto->ByteSizeLong();
        *response.add_endpoints() = *std::move(proto);
      }
    }
    return response;
  }

  const Gate& gate_;
  EndpointRegistry& registry_;
  EndpointEvents& events_;
  StreamPump& pump_;
  const Connector& connector_;
  ControlPools& pools_;
  const Dataplane::Config& host_;
  const Reloader reload_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeControlService(const Gate& gate, EndpointRegistry& registry,
                                                  EndpointEvents& events, StreamPump& pump,
                                                  const Connector& connector, ControlPools& pools,
                                                  const Dataplane::Config& host, Reloader reload) {
  return std::make_unique<ControlService>(gate, registry, events, pump, connector, pools, host,
                                          std::move(reload));
}

}  // namespace rdmad
