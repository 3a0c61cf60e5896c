#include "server/links/kept_link.h"

#include <future>
#include <thread>

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "base/text.h"
#include "dataplane/endpoint_checks.h"
#include "server/links/back_off.h"
#include "server/links/peer_handshake.h"
#include "server/links/peer_rules.h"

namespace rdmad {
namespace {

// For a handshake that another got in the way of.
constexpr int kMostFirstAttempts = 5;

v1::GetPeerRequest Question(const Dialling& dialling, Generation while_generation = 0) {
  v1::GetPeerRequest request;
  request.set_name(dialling.peer_name);
  request.set_while_generation(while_generation);
  return request;
}

// Why the connection that `own` has is over, if the peer's answer shows that it is.
absl::Status BreakSeenIn(const ConnectionState& own, const PeerDaemon::Answer& peer) {
  if (!own.error.ok() || !own.partner) return own.error;
  const auto gone = [](std::string_view how) {
    return absl::UnavailableError(absl::StrFormat("the peer %s", how));
  };
  if (!peer.ok())
    return absl::IsNotFound(peer.status()) ? gone("has been deleted, or its daemon restarted")
                                           : absl::OkStatus();
  if (peer->id() != own.partner->id) return gone("has been created again");
  if (peer->generation() != own.partner->generation) return gone("has been reset");
  if (peer->state() == v1::Endpoint::STOPPED) return gone("has been stopped");
  return peer->error().empty() ? absl::OkStatus() : gone("has failed: " + Printable(peer->error()));
}

// Goes round in one chain of steps, so it needs no lock for them: it asks how the peer is, mends
// the connection if need be, and then waits, for a pause or for either side to change. Only a step
// after an answer may block, so a peer that is down takes no thread from the others.
class KeptLink final : public Link, public std::enable_shared_from_this<KeptLink> {
 public:
  KeptLink(NamedEndpoint& endpoint, Dialling dialling, uint64_t era, TaskPool& pool)
      : endpoint_(endpoint.weak_from_this()),
        daemon_(dialling.daemon),
        era_(era),
        pool_(pool),
        dialling_(std::move(dialling)) {}

  // With the endpoint as it is, if it has been connected.
  void Start(const std::optional<ConnectionState>& connected) {
    if (connected) held_at_ = connected->generation;
    pool_.Post([self = shared_from_this(), connected] {
      connected ? self->Hold(*connected) : self->Ask();
    });
  }

  void OnChange() override {
    const std::optional<ConnectionState> own = Look();
    if (!own || !own->is_up() || own->generation != held_at_) CancelHold();
  }

  void End() override {
    CancelHold();
    if (const Generation generation = held_at_) Leave(generation);
  }

 private:
  // Hangs up, unless a link to the same peer under another address has inherited the connection.
  void Leave(Generation generation) const {
    if (const auto endpoint = endpoint_.lock()) {
      const absl::StatusOr<ConnectionState> own = endpoint->connection().state();
      if (own.ok() && own->generation == generation && HasLiveLink(*own)) return;
    }
    HangUp({daemon_, peer_name_}, generation);
  }

  // Nothing once the link has ended.
  std::optional<ConnectionState> Look() const {
    const auto endpoint = endpoint_.lock();
    if (endpoint == nullptr) return std::nullopt;
    absl::StatusOr<ConnectionState> own = endpoint->connection().state();
    return own.ok() && own->era == era_ ? std::optional(*std::move(own)) : std::nullopt;
  }

  void Report(const std::function<void(v1::Link&)>& edit) const {
    if (const auto endpoint = endpoint_.lock()) endpoint->connection().Report(era_, edit);
  }

  void Hold(const ConnectionState& own) {
    dialling_.first = dialling_.replace = false;
    dialling_.wants_device = own.partner->has_device;
    back_off_ = {};
    const bool is_new = held_at_.exchange(own.generation) != own.generation;
    Report([&](v1::Link& report) {
      report.set_state(v1::Link::UP);
      report.clear_error();
      report.set_connection_count(report.connection_count() + is_new);
    });
    // Under the lock, so that the next round's cannot be stored before this one's.
    std::unique_lock lock(mutex_);
    cancel_hold_ = daemon_->StartGet(
        Question(dialling_, own.partner->generation),
        [self = shared_from_this()](const PeerDaemon::Answer&) { self->AskSoon(); });
    lock.unlock();
    OnChange();
  }

  void CancelHold() {
    std::unique_lock lock(mutex_);
    const std::function<void()> cancel = std::exchange(cancel_hold_, nullptr);
    lock.unlock();
    if (cancel) cancel();
  }

  void AskSoon() {
    pool_.PostAt(Clock::now() + back_off_.Next(), [self = shared_from_this()] { self->Ask(); });
  }

  void Ask() {
    const std::optional<ConnectionState> own = Look();
    if (!own) return;
    if (!own->error.ok()) NoteBreak(*own, own->error);
    daemon_->StartGet(Question(dialling_), [self = shared_from_this(),
                                            own](const PeerDaemon::Answer& peer) {
      self->daemon_->handshakes.Post(self->pool_, [self, own, peer] { self->Mend(*own, peer); });
    });
  }

  void NoteBreak(const ConnectionState& own, const absl::Status& why) const {
    Report([&](v1::Link& report) {
      report.set_state(v1::Link::WAITING);
      if (own.remote) report.set_last_break(std::string(why.message()));
    });
  }

  void Mend(ConnectionState own, const PeerDaemon::Answer& peer) {
    const auto endpoint = endpoint_.lock();
    if (endpoint == nullptr) return;
    if (absl::Status broken = BreakSeenIn(own, peer); !broken.ok()) {
      Fail(*endpoint, broken, own.generation);
      // It may have failed by itself since it asked, and the peer's words are about "the peer".
      if (const auto failed = Look();
          failed && failed->generation == own.generation && !failed->error.ok()) {
        broken = failed->error;
      }
      NoteBreak(own, broken);
      // A device may tell only one of the two sides what went wrong.
      const bool lasts_there =
          peer.ok() && peer->partner_generation() == own.generation && peer->error_is_lasting();
      if ((IsLasting(broken) || lasts_there) &&
          std::exchange(blamed_, own.generation) != own.generation &&
          faults_.AreTooManyWith(Clock::now())) {
        return GiveUp(*endpoint, broken);
      }
    }
    const absl::Status shaken =
        peer.ok() ? ShakeHands(*endpoint, dialling_, own, *peer) : peer.status();
    const std::optional<ConnectionState> now = Look();
    if (!now) {
      // End may have come before there was this connection to hang up.
      if (shaken.ok() && own.generation != held_at_) Leave(own.generation);
      return;
    }
    if (shaken.ok() && now->partner) return Hold(*now);
    if (IsLasting(shaken) && !absl::IsNotFound(shaken) && faults_.AreTooManyWith(Clock::now())) {
      return GiveUp(*endpoint, shaken);
    }
    Report([&](v1::Link& report) {
      report.set_state(v1::Link::WAITING);
      report.set_error(std::string(shaken.message()));
    });
    AskSoon();
  }

  // Ends the sends in flight, and makes later ones fail at once.
  void Fail(NamedEndpoint& endpoint, const absl::Status& why,
            std::optional<Generation> generation) const {
    endpoint.connection()
        .Transact(era_,
                  [&](ConnectionControl::Transaction& transaction) {
                    return transaction.endpoint().Fail(why, generation);
                  })
        .IgnoreError();
  }

  void GiveUp(NamedEndpoint& endpoint, const absl::Status& why) const {
    Fail(endpoint, why, {});
    Report([&](v1::Link& report) {
      report.set_state(v1::Link::FAILED);
      report.set_error(absl::StrFormat(
          "gave up after %d faults that connecting again does not cure; the last: %s",
          FaultCount::kMost, why.message()));
    });
  }

  const std::weak_ptr<NamedEndpoint> endpoint_;
  const std::shared_ptr<PeerDaemon> daemon_;
  const uint64_t era_;
  TaskPool& pool_;

  // The steps' own.
  Dialling dialling_;
  BackOff back_off_;
  FaultCount faults_;
  // The generation whose fault was counted last.
  Generation blamed_ = 0;

  const std::string peer_name_ = dialling_.peer_name;
  // The endpoint's generation when it was last seen to be connected.
  std::atomic<Generation> held_at_ = 0;
  std::mutex mutex_;
  std::function<void()> cancel_hold_;
};

// Returns the era that it ends in.
absl::StatusOr<uint64_t> ConnectNow(NamedEndpoint& endpoint, const Dialling& dialling,
                                    uint64_t era) {
  BackOff back_off;
  for (int attempt = 1;; ++attempt) {
    RDMAD_ASSIGN_OR_RETURN(ConnectionState own, endpoint.connection().state());
    own.era = era;
    const auto answer = std::make_shared<std::promise<PeerDaemon::Answer>>();
    dialling.daemon->StartGet(Question(dialling), [answer](PeerDaemon::Answer peer) {
      answer->set_value(std::move(peer));
    });
    RDMAD_ASSIGN_OR_RETURN(const v1::PeerEndpoint peer, answer->get_future().get());
    const absl::Status shaken = ShakeHands(endpoint, dialling, own, peer);
    era = own.era;
    if (shaken.ok()) return era;
    if (!absl::IsAborted(shaken) || attempt == kMostFirstAttempts) return shaken;
    std::this_thread::sleep_for(back_off.Next());
  }
}

// Readies the endpoint for a link that has yet to connect it.
absl::Status MakeRoom(ConnectionControl::Transaction& transaction, const Dialling& dialling) {
  const ConnectionState own = transaction.state();
  RDMAD_RETURN_IF_ERROR(CheckRunning(own, {}));
  absl::Status free = CheckFree(own);
  if (free.ok() || IsLinkedTo(own, dialling) ||
      (own.partner && own.partner->name == dialling.peer_name && !HasLiveLink(own))) {
    return absl::OkStatus();
  }
  return dialling.replace ? transaction.endpoint().Reset() : free;
}

}  // namespace

absl::Status ConnectToPeer(NamedEndpoint& endpoint, std::shared_ptr<PeerDaemon> daemon,
                           const v1::ConnectEndpointRequest& request, TaskPool& pool) {
  const Dialling dialling{
      .daemon = std::move(daemon),
      .peer_name = request.peer().name().empty() ? request.name() : request.peer().name(),
      .replace = request.replace()};
  const bool at_once = !request.peer().in_background();
  RDMAD_ASSIGN_OR_RETURN(const ConnectionState before, endpoint.connection().state());
  RDMAD_RETURN_IF_ERROR(
      endpoint.With(GenerationOf(request), [](Endpoint&) { return absl::OkStatus(); }));
  std::optional<uint64_t> era;
  if (at_once) {
    RDMAD_ASSIGN_OR_RETURN(era, ConnectNow(endpoint, dialling, before.era));
  }
  return endpoint.connection().Transact({}, [&](ConnectionControl::Transaction& transaction) {
    if (!at_once) RDMAD_RETURN_IF_ERROR(MakeRoom(transaction, dialling));
    const ConnectionState own = transaction.state();
    if (IsLinkedTo(own, dialling) && HasLiveLink(own)) return absl::OkStatus();
    // Whoever has begun a new era since has had the last word.
    if (at_once && era != own.era) {
      return absl::AbortedError(
          "it was reset, stopped or given another peer meanwhile; connect again");
    }
    const bool connected = at_once && own.partner;
    v1::Link report;
    report.set_kind(v1::Link::PEER);
    report.set_state(connected ? v1::Link::UP : v1::Link::WAITING);
    report.set_target(dialling.daemon->target().ToString());
    report.set_peer_name(dialling.peer_name);
    report.set_connection_count(connected);
    const auto link = std::make_shared<KeptLink>(endpoint, dialling, transaction.EndLink(), pool);
    transaction.SetLink(link, report);
    link->Start(connected ? std::optional(own) : std::nullopt);
    return absl::OkStatus();
  });
}

}  // namespace rdmad
