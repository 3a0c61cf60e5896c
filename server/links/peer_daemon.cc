#include "server/links/peer_daemon.h"

#include <grpcpp/grpcpp.h>

#include <condition_variable>
#include <future>
#include <map>
#include <mutex>
#include <set>
#include <vector>

#include "absl/strings/match.h"
#include "base/status.h"
#include "rdmad/v1/peer.grpc.pb.h"

namespace rdmad {
namespace {

constexpr std::chrono::seconds kCallTimeout{10};
// The peer learns of a caller whose host has died only from this.
constexpr std::chrono::seconds kHeldCallTimeout{300};
// A reset or delete waits for it.
constexpr std::chrono::seconds kDisconnectTimeout{1};
// For all of them together, so that peers that are down cannot hold up the daemon's exit.
constexpr std::chrono::milliseconds kLastHangUps{500};

// The calls in progress.
class OpenCalls {
 public:
  using Context = std::shared_ptr<grpc::ClientContext>;

  ~OpenCalls() { Shutdown(); }

  // After Shutdown it is null, but for a hang-up.
  Context Begin(std::chrono::seconds timeout, bool is_hang_up) {
    const std::lock_guard lock(mutex_);
    const auto now = std::chrono::system_clock::now();
    if (shut_down_ && !(is_hang_up && now < last_deadline_)) return nullptr;
    const Context context = std::make_shared<grpc::ClientContext>();
    context->set_deadline(shut_down_ ? last_deadline_ : now + timeout);
    return *contexts_.insert(context).first;
  }

  void End(Context context) {
    const std::lock_guard lock(mutex_);
    contexts_.erase(std::exchange(context, nullptr));
    ended_.notify_all();
  }

  void Shutdown() {
    std::unique_lock lock(mutex_);
    shut_down_ = true;
    last_deadline_ = std::chrono::system_clock::now() + kLastHangUps;
    std::set<Context> open = contexts_;
    // Cancelling may run the callback.
    lock.unlock();
    for (const Context& context : std::exchange(open, {})) context->TryCancel();
    lock.lock();
    ended_.wait(lock, [this] { return contexts_.empty(); });
  }

 private:
  std::mutex mutex_;
  std::condition_variable ended_;
  std::set<Context> contexts_;
  bool shut_down_ = false;
  std::chrono::system_clock::time_point last_deadline_;
};

absl::Status ExplainPeer(const Target& target, bool has_tls, const absl::Status& status) {
  const std::string where = "the peer at " + target.ToString();
  if (absl::IsUnimplemented(status)) {
    return absl::FailedPreconditionError(
        where + " is no rdmad; give its --peer-listen or --listen address");
  }
  // The peer's own refusals start with its endpoint's name. gRPC's words change with each attempt.
  if ((absl::IsUnavailable(status) && !absl::StartsWith(status.message(), "\"")) ||
      absl::IsDeadlineExceeded(status) || absl::IsCancelled(status) || absl::IsUnknown(status)) {
    return absl::UnavailableError(
        where + " does not answer; check that rdmad listens there, and the route to it" +
        std::string(ConnectionHint(target, has_tls, status)));
  }
  return WithContext(where + " refused", status);
}

class GrpcPeer final : public PeerDaemon {
 public:
  GrpcPeer(const Target& target, const std::optional<Tls>& tls, OpenCalls& calls)
      : target_(target), has_tls_(tls.has_value()), calls_(calls) {
    Open(tls);
  }

  // Calls that are under way keep their connection.
  void Open(const std::optional<Tls>& tls) {
    const std::lock_guard lock(mutex_);
    channel_ = OpenChannel(target_, tls, Caller::kDaemon);
    stub_ = std::make_shared<v1::Peer::Stub>(channel_);
  }

  bool is_backing_off() {
    const std::lock_guard lock(mutex_);
    return channel_->GetState(false) == GRPC_CHANNEL_TRANSIENT_FAILURE;
  }
  const Target& target() const override { return target_; }

  std::function<void()> StartGet(const v1::GetPeerRequest& request,
                                 std::function<void(Answer)> done) override {
    return Start<v1::PeerEndpoint>(
        request, request.while_generation() != 0 ? kHeldCallTimeout : kCallTimeout,
        [this](auto... arguments) { stub()->async()->GetPeer(arguments...); }, std::move(done));
  }

  Answer Connect(const v1::ConnectPeerRequest& request) override {
    return Call<v1::PeerEndpoint>(request, kCallTimeout, [this](auto... arguments) {
      stub()->async()->ConnectPeer(arguments...);
    });
  }

  void Disconnect(const v1::DisconnectPeerRequest& request) override {
    Call<v1::DisconnectPeerResponse>(request, kDisconnectTimeout, [this](auto... arguments) {
      stub()->async()->DisconnectPeer(arguments...);
    }).IgnoreError();
  }

 private:
  std::shared_ptr<v1::Peer::Stub> stub() {
    const std::lock_guard lock(mutex_);
    return stub_;
  }

  template <typename Response, typename Request, typename Method>
  std::function<void()> Start(const Request& request, std::chrono::seconds timeout, Method method,
                              std::function<void(absl::StatusOr<Response>)> done) {
    const OpenCalls::Context context =
        calls_.Begin(timeout, std::is_same_v<Request, v1::DisconnectPeerRequest>);
    if (context == nullptr) {
      done(absl::UnavailableError("rdmad is shutting down"));
      return [] {};
    }
    const auto messages = std::make_shared<std::pair<Request, Response>>(request, Response());
    const std::weak_ptr<grpc::ClientContext> weak = context;
    const std::function<void(grpc::Status)> finish =
        [&calls = calls_, target = target_, has_tls = has_tls_, messages, weak,
         done = std::move(done)](const grpc::Status& status) mutable {
          if (status.ok()) {
            done(std::move(messages->second));
          } else {
            done(ExplainPeer(target, has_tls, FromGrpc(status)));
          }
          // What it holds must be gone by the end of Shutdown.
          done = nullptr;
          calls.End(weak.lock());
        };
    method(context.get(), &messages->first, &messages->second, finish);
    return [weak] {
      if (const auto open = weak.lock()) open->TryCancel();
    };
  }

  template <typename Response, typename Request, typename Method>
  absl::StatusOr<Response> Call(const Request& request, std::chrono::seconds timeout,
                                Method method) {
    const auto answer = std::make_shared<std::promise<absl::StatusOr<Response>>>();
    Start<Response>(request, timeout, method, [answer](absl::StatusOr<Response> response) {
      answer->set_value(std::move(response));
    });
    return answer->get_future().get();
  }

  const Target target_;
  const bool has_tls_;
  OpenCalls& calls_;
  std::mutex mutex_;
  std::shared_ptr<grpc::Channel> channel_;
  std::shared_ptr<v1::Peer::Stub> stub_;
};

class GrpcDirectory final : public PeerDirectory {
 public:
  explicit GrpcDirectory(std::optional<Tls> tls) : tls_(std::move(tls)) {}

  std::shared_ptr<PeerDaemon> Open(const Target& target, bool at_once) override {
    const std::lock_guard lock(mutex_);
    std::erase_if(peers_, [](const auto& entry) { return entry.second.expired(); });
    std::erase_if(replaced_, [](const auto& peer) { return peer.expired(); });
    std::weak_ptr<GrpcPeer>& known = peers_[target.ToGrpc()];
    std::shared_ptr<GrpcPeer> peer = known.lock();
    if (peer == nullptr || (at_once && peer->is_backing_off())) {
      if (peer != nullptr) replaced_.push_back(peer);
      known = peer = std::make_shared<GrpcPeer>(target, tls_, calls_);
    }
    return peer;
  }

  void SetTls(const Tls& tls) override {
    const std::lock_guard lock(mutex_);
    tls_ = tls;
    const auto reopen = [&](const std::weak_ptr<GrpcPeer>& known) {
      if (const std::shared_ptr<GrpcPeer> peer = known.lock()) peer->Open(tls_);
    };
    for (const auto& [target, known] : peers_) reopen(known);
    for (const auto& known : replaced_) reopen(known);
  }

  void Shutdown() override { calls_.Shutdown(); }

 private:
  std::optional<Tls> tls_;
  OpenCalls calls_;
  std::mutex mutex_;
  std::map<std::string, std::weak_ptr<GrpcPeer>> peers_;
  // Those that only older links still use.
  std::vector<std::weak_ptr<GrpcPeer>> replaced_;
};

}  // namespace

std::unique_ptr<PeerDirectory> PeerDirectory::OverGrpc(std::optional<Tls> tls) {
  return std::make_unique<GrpcDirectory>(std::move(tls));
}

}  // namespace rdmad
