#pragma once

#include <memory>
#include <mutex>

#include "rpc/tls.h"

namespace grpc {
class ServerCredentials;
}

namespace rdmad {

// The listeners' side of TLS, which can change while they run. It must outlive them. Thread-safe.
class Certificates {
 public:
  explicit Certificates(Tls tls) : tls_(std::move(tls)) {}

  // For one listener. Each handshake gets what is in force then.
  std::shared_ptr<grpc::ServerCredentials> MakeCredentials();
  // Returns whether they are new.
  bool Replace(const Tls& tls);
  Tls tls() const;

 private:
  mutable std::mutex mutex_;
  Tls tls_;
};

}  // namespace rdmad
