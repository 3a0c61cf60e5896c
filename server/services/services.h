#pragma once

#include <memory>

#include "server/backend.h"

namespace grpc {
class Service;
}

namespace rdmad {

// The arguments must outlive the services, and the services the gRPC server.
std::unique_ptr<grpc::Service> MakeControlService(Backend& backend, const Gate& gate);
std::unique_ptr<grpc::Service> MakeDataService(Backend& backend, const Gate& gate);
std::unique_ptr<grpc::Service> MakePeerService(Backend& backend, const Gate& gate);

}  // namespace rdmad
