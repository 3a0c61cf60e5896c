#pragma once

#include <grpcpp/channel.h>

#include "absl/strings/str_format.h"
#include "dataplane/base/status.h"
#include "proto/channel.h"
#include "rdmad/v1/control.grpc.pb.h"
#include "server/peer_handshake.h"

namespace rdmad {

// Another daemon, called on behalf of one of this daemon's callers.
class GrpcPeer final : public PeerDaemon {
 public:
  using EndpointResult = absl::StatusOr<v1::Endpoint>;

  GrpcPeer(const Target& target, const grpc::CallbackServerContext& caller)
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
  static constexpr std::chrono::milliseconds kPeerCallTimeout{10'000};
  // Two such calls still fit in the time that the daemon has to stop.
  static constexpr std::chrono::milliseconds kDetachedCallTimeout{500};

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
  const grpc::CallbackServerContext& caller_;
  const std::unique_ptr<v1::Control::Stub> stub_;
  bool detached_ = false;
};

}  // namespace rdmad
