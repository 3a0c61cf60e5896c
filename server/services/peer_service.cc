#include "base/status.h"
#include "base/text.h"
#include "rdmad/v1/peer.grpc.pb.h"
#include "server/links/peer_answers.h"
#include "server/services/reactors.h"
#include "server/services/services.h"

namespace rdmad {
namespace {

using Context = grpc::CallbackServerContext;
using PeerResult = absl::StatusOr<v1::PeerEndpoint>;

// A call that is answered when the connection breaks. It is no stream of the pump's, which would
// look at each of them for every batch of frames. It deletes itself.
class HeldAnswer final : public grpc::ServerUnaryReactor {
 public:
  HeldAnswer(std::shared_ptr<Quota::Share> share, NamedEndpoint& endpoint, Generation generation,
             TaskPool& pool, std::function<PeerResult()> answer, v1::PeerEndpoint* response)
      : share_(std::move(share)),
        wake_(endpoint.connection().AwaitBreak(
            generation, [=, this, &pool, answer = std::move(answer)] {
              pool.Post([=, this] { FinishCall(*this, *response, answer()); });
            })) {}

  void OnCancel() override { wake_(); }
  void OnDone() override { delete this; }

 private:
  const std::shared_ptr<Quota::Share> share_;
  const std::function<void()> wake_;
};

class PeerService final : public v1::Peer::CallbackService {
 public:
  PeerService(const Gate& gate, EndpointRegistry& registry) : registry_(registry), gate_(gate) {}

  grpc::ServerUnaryReactor* GetPeer(Context* context, const v1::GetPeerRequest* request,
                                    v1::PeerEndpoint* response) override {
    const Identity caller = IdentityOf(*context, gate_);
    const auto answer = [=, this]() -> PeerResult {
      RDMAD_ASSIGN_OR_RETURN(const auto endpoint, Find(request->name(), caller));
      return AnswerGet(*endpoint);
    };
    const bool holds = request->while_generation() != 0;
    const Admission admission =
        holds ? gate_.AdmitStream(caller, kRole) : gate_.AdmitCall(caller, kRole);
    if (holds && admission.ok()) {
      if (const auto endpoint = Find(request->name(), caller); endpoint.ok()) {
        return new HeldAnswer(*admission, **endpoint, request->while_generation(), queries_, answer,
                              response);
      }
    }
    return AnswerOn(admission, queries_, context, response, answer);
  }

  grpc::ServerUnaryReactor* ConnectPeer(Context* context, const v1::ConnectPeerRequest* request,
                                        v1::PeerEndpoint* response) override {
    const Identity caller = IdentityOf(*context, gate_);
    return AnswerOn(
        gate_.AdmitCall(caller, kRole), changes_, context, response, [=, this]() -> PeerResult {
          RDMAD_ASSIGN_OR_RETURN(const auto endpoint, Find(request->seen().name(), caller));
          PeerResult answer = AnswerConnect(*endpoint, *request);
          if (answer.ok())
            LogChange(caller, "connected " + Quote(endpoint->name()) + " as its peer");
          return answer;
        });
  }

  grpc::ServerUnaryReactor* DisconnectPeer(Context* context,
                                           const v1::DisconnectPeerRequest* request,
                                           v1::DisconnectPeerResponse* /*response*/) override {
    const Identity caller = IdentityOf(*context, gate_);
    const Admission admission = gate_.AdmitCall(caller, kRole);
    if (!admission.ok()) return new Refused<grpc::ServerUnaryReactor>(admission.status());
    // Even if the caller has stopped waiting.
    grpc::ServerUnaryReactor* reactor = context->DefaultReactor();
    changes_.Post([=, this, share = *admission] {
      const auto endpoint = Find(request->name(), caller);
      reactor->Finish(
          ToGrpc(endpoint.ok() ? AnswerDisconnect(**endpoint, *request) : endpoint.status()));
    });
    return reactor;
  }

 private:
  static constexpr Role kRole = v1::Config::PEER;

  // The registry's own error would tell how many endpoints there are.
  absl::StatusOr<EndpointRegistry::Handle> Find(const std::string& name,
                                                const Identity& caller) const {
    absl::StatusOr<EndpointRegistry::Handle> found = registry_.Find(name);
    if (found.ok())
      RDMAD_RETURN_IF_ERROR(CheckPeerIsAllowed(caller, (*found)->requested().allowed_peers));
    if (!absl::IsNotFound(found.status())) return found;
    return absl::NotFoundError("there is no endpoint " + Quote(name) + "; create it there");
  }

  EndpointRegistry& registry_;
  const Gate& gate_;
  TaskPool queries_{"rdmad-peer", 1};
  TaskPool changes_{"rdmad-peer", 4};
};

}  // namespace

std::unique_ptr<grpc::Service> MakePeerService(const Gate& gate, EndpointRegistry& registry) {
  return std::make_unique<PeerService>(gate, registry);
}

}  // namespace rdmad
