#include "server/daemon.h"

#include <google/protobuf/wrappers.pb.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/impl/service_type.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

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
        control_(MakeControlService(registry_, events_, *pump_)),
        data_(MakeDataService(registry_, *pump_)) {}

  ~GrpcDaemon() override {
    if (server_ == nullptr) return;
    heartbeat_.reset();
    server_->GetHealthCheckService()->Shutdown();
    const absl::Status stopping =
        absl::UnavailableError("rdmad is shutting down, and its endpoints go with it");
    pump_->EndStreams(stopping);
    // Before the server, which waits for every call: this is what ends sends in flight.
    registry_.Shutdown(stopping);
    server_->Shutdown(std::chrono::system_clock::now() + kShutdownGrace);
  }

  absl::Status Listen(const Target& target) {
    grpc::EnableDefaultHealthCheckService(true);
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    grpc::ServerBuilder builder;
    // Otherwise two daemons could share a port, and each get half of the calls.
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    int port = 0;
    builder.AddListeningPort(target.ToGrpc(), grpc::InsecureServerCredentials(), &port);
    builder.RegisterService(control_.get());
    builder.RegisterService(data_.get());
    server_ = builder.BuildAndStart();
    if (server_ == nullptr) {
      return absl::FailedPreconditionError("cannot listen on " + target.ToString() +
                                           "; gRPC's message above says why");
    }
    for (const char* service : {"rdmad.v1.Control", "rdmad.v1.Data"}) {
      server_->GetHealthCheckService()->SetServingStatus(service, true);
    }
    heartbeat_.emplace(server_->InProcessChannel({}));
    address_ = target;
    address_.port = port;
    return absl::OkStatus();
  }

  const Target& address() const override { return address_; }

 private:
  // Each uses those above it, and is destroyed before them.
  const std::unique_ptr<Dataplane> dataplane_;
  EndpointEvents events_;
  const std::unique_ptr<StreamPump> pump_;
  EndpointRegistry registry_;
  const std::unique_ptr<grpc::Service> control_;
  const std::unique_ptr<grpc::Service> data_;
  std::unique_ptr<grpc::Server> server_;
  std::optional<Heartbeat> heartbeat_;
  Target address_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Daemon>> Daemon::Start(const Config& config) {
  RDMAD_RETURN_IF_ERROR(CheckListener(config.listen, config.insecure));
  RDMAD_RETURN_IF_ERROR(CheckShmDir(config.dataplane.shm_dir.value_or("")));
  RDMAD_ASSIGN_OR_RETURN(auto dataplane, Dataplane::Start(config.dataplane));
  RDMAD_ASSIGN_OR_RETURN(auto pump, StreamPump::Start());
  auto daemon = std::make_unique<GrpcDaemon>(std::move(dataplane), std::move(pump));
  RDMAD_RETURN_IF_ERROR(daemon->Listen(config.listen));
  return daemon;
}

}  // namespace rdmad
