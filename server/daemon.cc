#include "server/daemon.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/impl/service_type.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <grpcpp/server_posix.h>
#include <unistd.h>

#include <list>
#include <map>

#include "dataplane/base/status.h"
#include "dataplane/base/thread.h"
#include "server/connections/acceptor.h"
#include "server/heartbeat.h"
#include "server/services/services.h"
#include "server/startup/declared.h"
#include "server/startup/listener.h"
#include "server/watching/metrics_server.h"

namespace rdmad {
namespace {

// How long clients get to hear that their calls have ended. One that does not read never will.
constexpr std::chrono::milliseconds kShutdownGrace{300};
// A handshake has a few hundred.
constexpr int kLargestPeerRequestBytes = 64 << 10;
// Only reflection uses them, one for each of its streams.
constexpr int kMostGrpcThreads = 64;
// For connections, and requests that have not yet reached a gate. Beyond it gRPC ends calls.
constexpr size_t kMostGrpcBytes = size_t{2} << 30;

std::shared_ptr<grpc::ServerCredentials> CredentialsOf(const Tls& tls) {
  grpc::SslServerCredentialsOptions options(
      tls.ca.empty() ? GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE
                     : GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  options.pem_root_certs = tls.ca;
  options.pem_key_cert_pairs.push_back({tls.key, tls.cert});
  return grpc::SslServerCredentials(options);
}

class GrpcDaemon final : public Daemon {
 public:
  GrpcDaemon(DaemonSettings settings, std::unique_ptr<Dataplane> dataplane,
             std::unique_ptr<StreamPump> pump, std::unique_ptr<PeerDirectory> peers)
      : backend_(std::move(settings), std::move(dataplane), std::move(pump), std::move(peers)) {}

  ~GrpcDaemon() override {
    for (Listener& listener : listeners_) {
      listener.acceptor.reset();
      if (listener.settings.address.is_unix()) unlink(listener.settings.address.path.c_str());
    }
    heartbeat_.reset();
    metrics_.reset();
    for (const Listener& listener : listeners_)
      listener.server->GetHealthCheckService()->Shutdown();
    const absl::Status stopping =
        absl::UnavailableError("rdmad is shutting down, and its endpoints go with it");
    backend_.pump->EndStreams(stopping);
    backend_.peers->Shutdown();
    // Before the servers, which wait for every call: this is what ends sends in flight.
    backend_.registry.Shutdown(stopping);
    const auto until = std::chrono::system_clock::now() + kShutdownGrace;
    for (const Listener& listener : listeners_) listener.server->Shutdown(until);
  }

  absl::Status Serve() {
    const DaemonSettings& settings = backend_.settings;
    RDMAD_RETURN_IF_ERROR(StartDeclared(backend_));
    grpc::EnableDefaultHealthCheckService(true);
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    for (const ListenerSettings& listener : settings.listeners)
      RDMAD_RETURN_IF_ERROR(Add(listener));
    heartbeat_.emplace(listeners_.front().server->InProcessChannel({}));
    if (settings.metrics) {
      RDMAD_ASSIGN_OR_RETURN(metrics_, MetricsServer::Start(*settings.metrics, backend_));
    }
    return absl::OkStatus();
  }

  std::vector<ListenerSettings> listeners() const override {
    std::vector<ListenerSettings> all;
    for (const Listener& listener : listeners_) all.push_back(listener.settings);
    return all;
  }

  std::optional<Target> metrics_address() const override {
    return metrics_ != nullptr ? std::optional(metrics_->address()) : std::nullopt;
  }

 private:
  struct Listener {
    ListenerSettings settings;
    std::unique_ptr<Gate> gate;
    // A service belongs to one server.
    std::map<std::string, std::unique_ptr<grpc::Service>> services;
    std::unique_ptr<grpc::Server> server;
    std::unique_ptr<Acceptor> acceptor;
  };

  void Configure(const ListenerSettings& listener, grpc::ServerBuilder& builder) const {
    builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
                               kPeerPingMs / 2);
    // A ping that crosses the end of the last call would otherwise count against the caller.
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
    builder.SetMaxReceiveMessageSize(
        listener.role == v1::Config::PEER
            ? kLargestPeerRequestBytes
            : static_cast<int>(backend_.settings.limits.request_bytes));
    // gRPC inflates a request before it looks at its size.
    builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_DEFLATE, false);
    builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_GZIP, false);
    builder.SetResourceQuota(
        grpc::ResourceQuota().SetMaxThreads(kMostGrpcThreads).Resize(kMostGrpcBytes));
  }

  absl::Status Add(const ListenerSettings& wanted) {
    const DaemonSettings& settings = backend_.settings;
    const UserRoles* const users = wanted.goes_by_user ? &settings.users : nullptr;
    Listener listener{wanted, std::make_unique<Gate>(wanted.role, settings.document.config.roles(),
                                                     users, backend_.quotas)};
    listener.services["rdmad.v1.Peer"] = MakePeerService(backend_, *listener.gate);
    if (wanted.role != v1::Config::PEER) {
      listener.services["rdmad.v1.Control"] = MakeControlService(backend_, *listener.gate);
      listener.services["rdmad.v1.Data"] = MakeDataService(backend_, *listener.gate);
    }
    grpc::ServerBuilder builder;
    Configure(wanted, builder);
    using Experimental = grpc::ServerBuilder::experimental_type;
    const std::shared_ptr<grpc::experimental::ExternalConnectionAcceptor> tcp =
        builder.experimental().AddExternalConnectionAcceptor(
            Experimental::ExternalConnectionType::FROM_FD,
            wanted.has_tls ? CredentialsOf(*settings.tls) : grpc::InsecureServerCredentials());
    for (const auto& [name, service] : listener.services) builder.RegisterService(service.get());
    listener.server = builder.BuildAndStart();
    if (listener.server == nullptr) {
      return absl::FailedPreconditionError("cannot serve on " + wanted.address.ToString() +
                                           "; gRPC's message above says why");
    }
    for (const auto& [name, service] : listener.services) {
      listener.server->GetHealthCheckService()->SetServingStatus(name, true);
    }

    Acceptor::Config accepting{.is_tcp = !wanted.address.is_unix(), .users = users};
    RDMAD_ASSIGN_OR_RETURN(accepting.sockets,
                           Listen(listener.settings.address, settings.dataplane.group));
    accepting.serve = [tcp, is_tcp = accepting.is_tcp, server = listener.server.get()](int fd) {
      // Callers on a Unix socket have no address, and this way gRPC names them by descriptor.
      if (!is_tcp) return grpc::AddInsecureChannelFromFd(server, fd);
      grpc::experimental::ExternalConnectionAcceptor::NewConnectionParameters connection;
      connection.fd = fd;
      tcp->HandleNewConnection(&connection);
    };
    Listener& added = listeners_.emplace_back(std::move(listener));
    RDMAD_ASSIGN_OR_RETURN(added.acceptor,
                           Acceptor::Start(std::move(accepting), added.gate->connections()));
    return absl::OkStatus();
  }

  // Each uses those above it, and is destroyed before them.
  Backend backend_;
  std::list<Listener> listeners_;
  std::optional<Heartbeat> heartbeat_;
  std::unique_ptr<MetricsServer> metrics_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Daemon>> Daemon::Start(DaemonSettings settings) try {
  for (const ListenerSettings& listener : settings.listeners)
    RDMAD_RETURN_IF_ERROR(CheckCanListen(listener.address));
  if (settings.metrics) RDMAD_RETURN_IF_ERROR(CheckCanListen(*settings.metrics));
  RDMAD_ASSIGN_OR_RETURN(auto dataplane, Dataplane::Start(settings.dataplane));
  RDMAD_ASSIGN_OR_RETURN(auto pump, StreamPump::Start());
  auto peers = PeerDirectory::OverGrpc(settings.tls);
  auto daemon = std::make_unique<GrpcDaemon>(std::move(settings), std::move(dataplane),
                                             std::move(pump), std::move(peers));
  RDMAD_RETURN_IF_ERROR(daemon->Serve());
  return daemon;
} catch (const std::system_error& error) {
  return NoThreadError(error);
}

}  // namespace rdmad
