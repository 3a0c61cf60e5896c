#include "server/daemon.h"

#include <grpc/grpc.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/impl/service_type.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <grpcpp/server_posix.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <list>
#include <map>

#include "absl/strings/str_join.h"
#include "base/status.h"
#include "base/thread.h"
#include "server/caretaker.h"
#include "server/certificates.h"
#include "server/connections/acceptor.h"
#include "server/endpoints/shutdown.h"
#include "server/metrics/metrics.h"
#include "server/metrics/metrics_server.h"
#include "server/services/heartbeat.h"
#include "server/services/services.h"
#include "server/startup/cpu_list.h"
#include "server/startup/declared.h"
#include "server/startup/listener.h"
#include "server/startup/restore.h"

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

// How long attached readers get to finish.
constexpr std::chrono::milliseconds kDrainTime{800};

// A name that is taken must not keep a daemon from starting that was given none.
absl::StatusOr<std::unique_ptr<Dataplane>> StartDataplane(DaemonSettings& settings) {
  absl::StatusOr<std::unique_ptr<Dataplane>> named = Dataplane::Start(settings.dataplane);
  const absl::Status& failure = named.status();
  if (settings.dataplane.name.empty() ||
      !(absl::IsAlreadyExists(failure) || absl::IsPermissionDenied(failure))) {
    return named;
  }
  if (absl::IsAlreadyExists(failure) && !settings.document.config.name().empty()) {
    return absl::AlreadyExistsError(std::string(failure.message()) +
                                    "; stop it, or give another --name");
  }
  spdlog::error(
      "{}, so it is left alone, and no frame will outlive this daemon; give it another --name",
      std::string(failure.message()));
  settings.dataplane.name.clear();
  return Dataplane::Start(settings.dataplane);
}

void LogReload(const v1::ReloadResponse& done) {
  spdlog::info("reloaded: {} endpoints created, {} replaced, {} reconnected and {} deleted{}",
               done.created_size(), done.replaced_size(), done.reconnected_size(),
               done.deleted_size(), done.certificates_changed() ? "; new certificates" : "");
  if (done.needs_restart().empty()) return;
  spdlog::warn("these keys have changed, and take effect only at the next start: {}",
               absl::StrJoin(done.needs_restart(), ", "));
}

class GrpcDaemon final : public Daemon {
 public:
  GrpcDaemon(DaemonSettings settings, Reread reread, std::unique_ptr<Dataplane> dataplane,
             std::unique_ptr<RingListener> rings, std::unique_ptr<StreamPump> pump,
             std::unique_ptr<PeerDirectory> peers)
      : settings_(std::move(settings)),
        reread_(std::move(reread)),
        dataplane_(std::move(dataplane)),
        peers_(std::move(peers)),
        rings_(std::move(rings)),
        pump_(std::move(pump)) {}

  ~GrpcDaemon() override {
    const Clock::time_point drained_by = Clock::now() + kDrainTime;
    for (Listener& listener : listeners_) {
      listener.acceptor.reset();
      if (listener.settings.address.is_unix()) unlink(listener.settings.address.path.c_str());
    }
    heartbeat_.reset();
    metrics_.reset();
    for (const Listener& listener : listeners_)
      listener.server->GetHealthCheckService()->Shutdown();
    caretaker_.reset();
    const absl::Status stopping = absl::UnavailableError(
        dataplane_->keeps_endpoints()
            ? "rdmad is shutting down, and keeps only the endpoints that have a named reader"
            : "rdmad is shutting down, and its endpoints go with it");
    std::unique_lock no_reload(reload_mutex_);
    const std::vector<EndpointRegistry::Handle> endpoints = registry_.Close(stopping);
    no_reload.unlock();
    peers_->Shutdown();
    // Before the servers, which wait for every call: this is what ends sends in flight.
    SuspendAll(endpoints);
    AwaitReaders(endpoints, drained_by);
    pump_->EndStreams(stopping);
    LeaveAll(endpoints);
    StopServers();
  }

  absl::Status Serve() {
    RDMAD_RETURN_IF_ERROR(StartEndpoints());
    caretaker_.emplace(*dataplane_, *rings_, registry_);
    if (settings_.tls) certificates_.emplace(*settings_.tls);
    grpc::EnableDefaultHealthCheckService(true);
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    for (const ListenerSettings& listener : settings_.listeners)
      RDMAD_RETURN_IF_ERROR(Add(listener));
    if (Heartbeat::IsNeeded()) heartbeat_.emplace(listeners_.front().server->InProcessChannel({}));
    return metrics_address_ ? ServeMetrics(*metrics_address_) : absl::OkStatus();
  }

  absl::StatusOr<v1::ReloadResponse> Reload(bool force) override {
    const std::lock_guard lock(reload_mutex_);
    absl::StatusOr<v1::ReloadResponse> done = ReloadLocked(force);
    if (done.ok()) {
      LogReload(*done);
    } else {
      spdlog::error("cannot reload: {}", std::string(done.status().message()));
    }
    return done;
  }

  std::vector<ListenerSettings> listeners() const override {
    std::vector<ListenerSettings> all;
    for (const Listener& listener : listeners_) all.push_back(listener.settings);
    return all;
  }

  std::optional<Target> metrics_address() const override { return metrics_address_; }

 private:
  struct Listener {
    ListenerSettings settings;
    std::unique_ptr<Gate> gate;
    // A service belongs to one server.
    std::map<std::string, std::unique_ptr<grpc::Service>> services;
    std::shared_ptr<grpc::ServerCredentials> credentials;
    std::unique_ptr<grpc::Server> server;
    std::unique_ptr<Acceptor> acceptor;
  };

  void StopServers() {
    // Whatever its deadline, gRPC waits for ever for a call that is writing to a full socket.
    cutter_.PostAt(Clock::now() + kShutdownGrace, [this] {
      for (const Listener& listener : listeners_) listener.gate->connections().EndAll();
    });
    const auto until = std::chrono::system_clock::now() + kShutdownGrace;
    for (const Listener& listener : listeners_) listener.server->Shutdown(until);
  }

  absl::Status StartEndpoints() {
    const auto pause = registry_.waiting().Pause();
    const state::Path folder = dataplane_->shared_folder().value();
    WarnOfOtherFolders(folder.parent_path(), folder);
    const auto start_declared = [this] { return declared_.Start(settings_.document); };
    if (!dataplane_->keeps_endpoints()) return start_declared();
    return RestoreEndpoints(*dataplane_, settings_, registry_, start_declared,
                            std::bind_front(&GrpcDaemon::Reconnect, this));
  }

  void Reconnect(const v1::ConnectEndpointRequest& request) {
    const absl::StatusOr<EndpointRegistry::Handle> endpoint = registry_.Find(request.name());
    const absl::Status connected =
        endpoint.ok() ? ConnectPatiently(*endpoint, request, connector_, pools_.handshakes)
                      : endpoint.status();
    if (!connected.ok()) spdlog::warn("cannot connect again: {}", std::string(connected.message()));
  }

  absl::StatusOr<v1::ReloadResponse> ReloadLocked(bool force) {
    RDMAD_ASSIGN_OR_RETURN(const DaemonSettings wanted, reread_());
    // The limits and the workers stay as they are.
    DaemonSettings in_force = settings_;
    in_force.document = wanted.document;
    RDMAD_RETURN_IF_ERROR(CheckDeclared(in_force));
    RDMAD_ASSIGN_OR_RETURN(v1::ReloadResponse done, declared_.Reload(wanted.document, force));
    const std::vector<std::string> keys = KeysThatNeedRestart(settings_, wanted);
    done.mutable_needs_restart()->Add(keys.begin(), keys.end());
    if (certificates_ && std::ranges::count(keys, "tls") == 0 &&
        certificates_->Replace(*wanted.tls)) {
      peers_->SetTls(*wanted.tls);
      done.set_certificates_changed(true);
    }
    return done;
  }

  void Configure(const ListenerSettings& listener, grpc::ServerBuilder& builder) const {
    builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
                               kPeerPingMs / 2);
    // A ping that crosses the end of the last call would otherwise count against the caller.
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
    builder.SetMaxReceiveMessageSize(listener.role == v1::Config::PEER
                                         ? kLargestPeerRequestBytes
                                         : static_cast<int>(settings_.limits.request_bytes));
    // gRPC inflates a request before it looks at its size.
    builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_DEFLATE, false);
    builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_GZIP, false);
    builder.SetResourceQuota(
        grpc::ResourceQuota().SetMaxThreads(kMostGrpcThreads).Resize(kMostGrpcBytes));
  }

  absl::Status Add(const ListenerSettings& wanted) {
    const DaemonSettings& settings = settings_;
    const UserRoles* const users = wanted.goes_by_user ? &settings.users : nullptr;
    Listener listener{wanted, std::make_unique<Gate>(wanted.role, settings.document.config.roles(),
                                                     users, quotas_)};
    listener.services["rdmad.v1.Peer"] = MakePeerService(*listener.gate, registry_);
    if (wanted.role != v1::Config::PEER) {
      listener.services["rdmad.v1.Control"] =
          MakeControlService(*listener.gate, registry_, events_, *pump_, connector_, pools_,
                             settings_.dataplane, [this](bool force) { return Reload(force); });
      listener.services["rdmad.v1.Data"] =
          MakeDataService(*listener.gate, registry_, *pump_, *rings_, sends_);
    }
    grpc::ServerBuilder builder;
    Configure(wanted, builder);
    listener.credentials =
        wanted.has_tls ? certificates_->MakeCredentials() : grpc::InsecureServerCredentials();
    using Experimental = grpc::ServerBuilder::experimental_type;
    const std::shared_ptr<grpc::experimental::ExternalConnectionAcceptor> tcp =
        builder.experimental().AddExternalConnectionAcceptor(
            Experimental::ExternalConnectionType::FROM_FD, listener.credentials);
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
    accepting.serve = [tcp, is_tcp = accepting.is_tcp, server = listener.server.get()](int fd,
                                                                                       int socket) {
      // Callers on a Unix socket have no address, and this way gRPC names them by descriptor.
      if (!is_tcp) return grpc::AddInsecureChannelFromFd(server, fd);
      grpc::experimental::ExternalConnectionAcceptor::NewConnectionParameters connection;
      connection.fd = fd;
      connection.listener_fd = socket;
      tcp->HandleNewConnection(&connection);
    };
    Listener& added = listeners_.emplace_back(std::move(listener));
    RDMAD_ASSIGN_OR_RETURN(added.acceptor,
                           Acceptor::Start(std::move(accepting), added.gate->connections()));
    return absl::OkStatus();
  }

  // Fills in the port, if that was 0.
  absl::Status ServeMetrics(Target& address) {
    RDMAD_ASSIGN_OR_RETURN(std::vector<UniqueFd> sockets, Listen(address, std::nullopt));
    const Measured measured{registry_, *dataplane_, quotas_.streams, settings_.limits.endpoints,
                            settings_.dataplane.max_memory_bytes};
    RDMAD_ASSIGN_OR_RETURN(metrics_, MetricsServer::Start(std::move(sockets), [measured] {
                             return MetricsPage(measured);
                           }));
    return absl::OkStatus();
  }

  // Each uses those above it, and is destroyed before them.
  const DaemonSettings settings_;
  const Reread reread_;
  std::optional<Certificates> certificates_;
  CallQuotas quotas_{settings_.limits.streams};
  const std::unique_ptr<Dataplane> dataplane_;
  const std::unique_ptr<PeerDirectory> peers_;
  EndpointEvents events_;
  const std::unique_ptr<RingListener> rings_;
  const std::unique_ptr<StreamPump> pump_;
  EndpointRegistry registry_{*dataplane_, events_, *pump_, settings_.limits};
  TaskPool links_{"rdmad-link", 8};
  const Connector connector_{*peers_, links_};
  ControlPools pools_;
  TaskPool sends_{"rdmad-send", 2};
  std::mutex reload_mutex_;
  DeclaredEndpoints declared_{registry_, connector_, pools_.handshakes};
  std::optional<Caretaker> caretaker_;
  std::list<Listener> listeners_;
  // There may be no thread to be had when the daemon stops.
  TaskPool cutter_{"rdmad-cutter", 1};
  std::optional<Heartbeat> heartbeat_;
  std::optional<Target> metrics_address_ = settings_.metrics;
  std::unique_ptr<MetricsServer> metrics_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Daemon>> Daemon::Start(DaemonSettings settings, Reread reread) try {
  for (const ListenerSettings& listener : settings.listeners)
    RDMAD_RETURN_IF_ERROR(CheckCanListen(listener.address));
  if (settings.metrics) RDMAD_RETURN_IF_ERROR(CheckCanListen(*settings.metrics));
  RDMAD_ASSIGN_OR_RETURN(auto dataplane, StartDataplane(settings));
  KeepOff(settings.dataplane.cpus);
  // Never undone: after a write has failed, gRPC's own shutdown can wait 10 s for a poller.
  grpc_init();
  RDMAD_ASSIGN_OR_RETURN(auto rings, RingListener::Start(dataplane->shared_folder().value(),
                                                         settings.dataplane.group));
  RDMAD_ASSIGN_OR_RETURN(auto pump, StreamPump::Start());
  auto peers = PeerDirectory::OverGrpc(settings.tls);
  auto daemon =
      std::make_unique<GrpcDaemon>(std::move(settings), std::move(reread), std::move(dataplane),
                                   std::move(rings), std::move(pump), std::move(peers));
  RDMAD_RETURN_IF_ERROR(daemon->Serve());
  return daemon;
} catch (const std::system_error& error) {
  return NoThreadError(error);
}

}  // namespace rdmad
