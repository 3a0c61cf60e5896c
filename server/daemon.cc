#include "server/daemon.h"

#include <google/protobuf/wrappers.pb.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/impl/service_type.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <map>

#include "dataplane/base/status.h"
#include "dataplane/base/text.h"
#include "server/heartbeat.h"
#include "server/listener.h"
#include "server/services.h"

namespace rdmad {
namespace {

// How long clients get to hear that their calls have ended. One that does not read never will.
constexpr std::chrono::milliseconds kShutdownGrace{300};

// Readers are told the folder in a string field, which their parsers refuse unless it is UTF-8.
absl::Status CheckShmDir(const std::filesystem::path& folder) {
  std::error_code ignored;
  google::protobuf::BytesValue bytes;
  bytes.set_value(std::filesystem::absolute(folder, ignored));
  if (google::protobuf::StringValue().ParseFromString(bytes.SerializeAsString())) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError("--shm-dir " + Quote(bytes.value()) +
                                    " is not UTF-8; name another folder");
}

class GrpcDaemon final : public Daemon {
 public:
  GrpcDaemon(std::unique_ptr<Dataplane> dataplane, std::unique_ptr<StreamPump> pump)
      : dataplane_(std::move(dataplane)),
        pump_(std::move(pump)),
        registry_(*dataplane_, events_, *pump_),
        control_(MakeControlService(registry_, events_, *pump_, *peers_)),
        data_(MakeDataService(registry_, *pump_)) {}

  ~GrpcDaemon() override {
    heartbeat_.reset();
    for (const Listener& listener : listeners_)
      listener.server->GetHealthCheckService()->Shutdown();
    const absl::Status stopping =
        absl::UnavailableError("rdmad is shutting down, and its endpoints go with it");
    pump_->EndStreams(stopping);
    peers_->Shutdown();
    // Before the servers, which wait for every call: this is what ends sends in flight.
    registry_.Shutdown(stopping);
    const auto until = std::chrono::system_clock::now() + kShutdownGrace;
    for (const Listener& listener : listeners_) listener.server->Shutdown(until);
  }

  absl::Status Listen(const Config& config) {
    grpc::EnableDefaultHealthCheckService(true);
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    RDMAD_RETURN_IF_ERROR(AddListener(
        config.listen, {{"rdmad.v1.Control", control_.get()}, {"rdmad.v1.Data", data_.get()}}));
    heartbeat_.emplace(listeners_.front().server->InProcessChannel({}));
    return config.peer_listen ? AddListener(*config.peer_listen, {}) : absl::OkStatus();
  }

  const Target& address() const override { return listeners_.front().address; }
  const Target& peer_address() const override { return listeners_.back().address; }

 private:
  struct Listener {
    Target address;
    // A service belongs to one server.
    std::unique_ptr<grpc::Service> peer_service;
    std::unique_ptr<grpc::Server> server;
  };

  // Each has the Peer service besides `services`.
  absl::Status AddListener(const Target& target, std::map<std::string, grpc::Service*> services) {
    Listener listener{.address = target, .peer_service = MakePeerService(registry_)};
    services["rdmad.v1.Peer"] = listener.peer_service.get();
    grpc::ServerBuilder builder;
    // Otherwise two daemons could share a port, and each get half of the calls.
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
                               kPeerPingMs / 2);
    // A ping that crosses the end of the last call would otherwise count against the caller.
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
    int port = 0;
    builder.AddListeningPort(target.ToGrpc(), grpc::InsecureServerCredentials(), &port);
    for (const auto& [name, service] : services) builder.RegisterService(service);
    listener.server = builder.BuildAndStart();
    if (listener.server == nullptr) {
      return absl::FailedPreconditionError("cannot listen on " + target.ToString() +
                                           "; gRPC's message above says why");
    }
    for (const auto& [name, service] : services) {
      listener.server->GetHealthCheckService()->SetServingStatus(name, true);
    }
    listener.address.port = port;
    listeners_.push_back(std::move(listener));
    return absl::OkStatus();
  }

  // Each uses those above it, and is destroyed before them.
  const std::unique_ptr<Dataplane> dataplane_;
  const std::unique_ptr<PeerDirectory> peers_ = PeerDirectory::OverGrpc();
  EndpointEvents events_;
  const std::unique_ptr<StreamPump> pump_;
  EndpointRegistry registry_;
  const std::unique_ptr<grpc::Service> control_;
  const std::unique_ptr<grpc::Service> data_;
  std::vector<Listener> listeners_;
  std::optional<Heartbeat> heartbeat_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Daemon>> Daemon::Start(const Config& config) {
  RDMAD_RETURN_IF_ERROR(CheckListener(config.listen, config.insecure));
  if (config.peer_listen) {
    if (config.listen.ToGrpc() == config.peer_listen->ToGrpc() &&
        (config.listen.is_unix() || config.listen.port != 0)) {
      return absl::InvalidArgumentError(
          "--peer-listen is the same as --listen, which takes peers too; leave it out");
    }
    RDMAD_RETURN_IF_ERROR(CheckListener(*config.peer_listen, config.insecure));
  }
  RDMAD_RETURN_IF_ERROR(CheckShmDir(config.dataplane.shm_dir.value_or("")));
  RDMAD_ASSIGN_OR_RETURN(auto dataplane, Dataplane::Start(config.dataplane));
  RDMAD_ASSIGN_OR_RETURN(auto pump, StreamPump::Start());
  auto daemon = std::make_unique<GrpcDaemon>(std::move(dataplane), std::move(pump));
  RDMAD_RETURN_IF_ERROR(daemon->Listen(config));
  return daemon;
}

}  // namespace rdmad
