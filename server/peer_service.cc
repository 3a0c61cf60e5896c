#include "dataplane/base/status.h"
#include "dataplane/base/text.h"
#include "rdmad/v1/peer.grpc.pb.h"
#include "server/peer_answers.h"
#include "server/reactors.h"
#include "server/services.h"

namespace rdmad {
namespace {

using Context = grpc::CallbackServerContext;
using PeerResult = absl::StatusOr<v1::PeerEndpoint>;

// A call that is answered when the connection breaks. It is no stream of the pump's, which would
// look at each of them for every batch of frames. It deletes itself.
class HeldAnswer final : public grpc::ServerUnaryReactor {
 public:
  HeldAnswer(NamedEndpoint& endpoint, Generation generation, TaskPool& pool,
             std::function<PeerResult()> answer, v1::PeerEndpoint* response)
      : wake_(
            endpoint.pairing().AwaitBreak(generation, [=, this, &pool, answer = std::move(answer)] {
              pool.Post([=, this] { FinishCall(*this, *response, answer()); });
            })) {}

  void OnCancel() override { wake_(); }
  void OnDone() override { delete this; }

 private:
  const std::function<void()> wake_;
};

class PeerService final : public v1::Peer::CallbackService {
 public:
  explicit PeerService(EndpointRegistry& registry) : registry_(registry) {}

  grpc::ServerUnaryReactor* GetPeer(Context* context, const v1::GetPeerRequest* request,
                                    v1::PeerEndpoint* response) override {
    const auto answer = [=, this]() -> PeerResult {
      RDMAD_ASSIGN_OR_RETURN(const auto endpoint, Find(request->name()));
      return AnswerGet(*endpoint);
    };
    if (request->while_generation() != 0) {
      if (const auto endpoint = Find(request->name()); endpoint.ok()) {
        return new HeldAnswer(**endpoint, request->while_generation(), queries_, answer, response);
      }
    }
    return AnswerOn(queries_, context, response, answer);
  }

  grpc::ServerUnaryReactor* ConnectPeer(Context* context, const v1::ConnectPeerRequest* request,
                                        v1::PeerEndpoint* response) override {
    return AnswerOn(changes_, context, response, [=, this]() -> PeerResult {
      RDMAD_ASSIGN_OR_RETURN(const auto endpoint, Find(request->seen().name()));
      return AnswerConnect(*endpoint, *request);
    });
  }

  grpc::ServerUnaryReactor* DisconnectPeer(Context* context,
                                           const v1::DisconnectPeerRequest* request,
                                           v1::DisconnectPeerResponse* /*response*/) override {
    // Even if the caller has stopped waiting.
    grpc::ServerUnaryReactor* reactor = context->DefaultReactor();
    changes_.Post([=, this] {
      const auto endpoint = Find(request->name());
      reactor->Finish(
          ToGrpc(endpoint.ok() ? AnswerDisconnect(**endpoint, *request) : endpoint.status()));
    });
    return reactor;
  }

 private:
  // The registry's own error would tell how many endpoints there are.
  absl::StatusOr<EndpointRegistry::Handle> Find(const std::string& name) const {
    absl::StatusOr<EndpointRegistry::Handle> found = registry_.Find(name);
    if (!absl::IsNotFound(found.status())) return found;
    return absl::NotFoundError("there is no endpoint " + Quote(name) + "; create it there");
  }

  EndpointRegistry& registry_;
  TaskPool queries_{"rdmad-peer", 1};
  TaskPool changes_{"rdmad-peer", 4};
};

}  // namespace

std::unique_ptr<grpc::Service> MakePeerService(EndpointRegistry& registry) {
  return std::make_unique<PeerService>(registry);
}

}  // namespace rdmad
