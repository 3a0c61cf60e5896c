// What happens between the calls of a handshake. tests/api has the cases that two daemons can show.
#include "server/links/peer_handshake.h"

#include "dataplane/dataplane.h"
#include "server/links/peer_answers.h"
#include "server/links/peer_rules.h"
#include "tests/matchers/matchers.h"

namespace rdmad {
namespace {

using absl::StatusCode;

// Calls an endpoint of this process.
class DirectPeer final : public PeerDaemon {
 public:
  explicit DirectPeer(NamedEndpoint& callee) : callee_(callee) {}

  const Target& target() const override { return target_; }
  std::function<void()> StartGet(const v1::GetPeerRequest& /*request*/,
                                 std::function<void(Answer)> done) override {
    done(AnswerGet(callee_));
    return [] {};
  }
  Answer Connect(const v1::ConnectPeerRequest& request) override {
    last_request = request;
    Answer answer = AnswerConnect(callee_, request);
    if (before_reply) RDMAD_RETURN_IF_ERROR(std::exchange(before_reply, nullptr)());
    return answer;
  }
  void Disconnect(const v1::DisconnectPeerRequest& request) override {
    EXPECT_OK(AnswerDisconnect(callee_, request));
  }

  std::function<absl::Status()> before_reply;
  v1::ConnectPeerRequest last_request;

 private:
  NamedEndpoint& callee_;
  const Target target_ = Need(Target::Parse("127.0.0.1:1"));
};

class PeerHandshake : public ::testing::Test {
 protected:
  NamedEndpoint Make(const std::string& name) {
    const EndpointConfig config{.engine = Engine::kSoft, .udp_port = 0, .slot_count = 2};
    return {name, config, Need(dataplane_->CreateEndpoint(config)), /*reader_news=*/nullptr,
            [](const v1::Link&) {}};
  }

  static ConnectionState StateOf(NamedEndpoint& endpoint) {
    return Need(endpoint.connection().state());
  }

  static absl::Status Dial(NamedEndpoint& caller, NamedEndpoint& callee,
                           std::shared_ptr<PeerDaemon> way, bool replace = false) {
    ConnectionState own = StateOf(caller);
    return ShakeHands(caller,
                      {.daemon = std::move(way), .peer_name = callee.name(), .replace = replace},
                      own, Need(AnswerGet(callee)));
  }

  bool AreConnected() { return ArePaired(StateOf(near_), Need(AnswerGet(far_))); }

  const std::unique_ptr<Dataplane> dataplane_ = Need(Dataplane::Start({}));
  NamedEndpoint near_ = Make("near");
  NamedEndpoint far_ = Make("far");
  const std::shared_ptr<DirectPeer> to_far_ = std::make_shared<DirectPeer>(far_);
};

TEST_F(PeerHandshake, AReplyAfterAResetConfiguresNothingAndFreesThePeer) {
  to_far_->before_reply = [&] { return near_.Reset({}); };
  EXPECT_THAT(Dial(near_, far_, to_far_), Fails(StatusCode::kAborted, "was reset"));
  EXPECT_EQ(StateOf(near_).state, EndpointState::kInit);
  EXPECT_EQ(StateOf(far_).state, EndpointState::kInit);
}

TEST_F(PeerHandshake, ALostReplyFreesThePeerAndOwnsUpToAReset) {
  ASSERT_OK(near_.ConnectTo(Need(Make("old").connection().state()).local, false, {}));
  to_far_->before_reply = [] { return absl::UnavailableError("timed out"); };
  EXPECT_THAT(Dial(near_, far_, to_far_, /*replace=*/true),
              Fails(StatusCode::kUnavailable, "was reset for replace, and then: timed out"));
  EXPECT_EQ(StateOf(far_).state, EndpointState::kInit);
}

TEST_F(PeerHandshake, ConnectsOnceIfThePeerDialsBackMeanwhile) {
  const auto generations = [&] {
    return std::pair(StateOf(near_).generation, StateOf(far_).generation);
  };
  const auto before = generations();
  to_far_->before_reply = [&] { return Dial(far_, near_, std::make_shared<DirectPeer>(near_)); };
  EXPECT_OK(Dial(near_, far_, to_far_));
  EXPECT_TRUE(AreConnected());
  EXPECT_EQ(generations(), before);
}

TEST_F(PeerHandshake, ARequestFromAnOldHandshakeConfiguresNothing) {
  ASSERT_OK(Dial(near_, far_, to_far_));
  v1::ConnectPeerRequest old = to_far_->last_request;
  ASSERT_OK(near_.Reset({}));
  ASSERT_OK(Dial(near_, far_, to_far_));
  old.set_replace(true);
  EXPECT_THAT(AnswerConnect(far_, old), Fails(StatusCode::kAborted, "changed"));
  HangUp({.daemon = to_far_, .peer_name = "far"}, old.caller().generation());
  EXPECT_TRUE(AreConnected());
}

TEST_F(PeerHandshake, WaitsForADeviceThatThePeerOnceHad) {
  ConnectionState own = StateOf(near_);
  v1::PeerEndpoint peer = Need(AnswerGet(far_));
  peer.set_takes_any_address(true);
  peer.clear_other_addresses();
  EXPECT_THAT(
      ShakeHands(near_, {.daemon = to_far_, .peer_name = "far", .wants_device = true}, own, peer),
      Fails(StatusCode::kUnavailable, "had an RDMA device"));
}

// Its sequence would start again, and what it repeats would arrive twice.
TEST_F(PeerHandshake, NeitherSideIsConnectedToTwiceInOneGeneration) {
  for (NamedEndpoint* reset : {&near_, &far_}) {
    ASSERT_OK(Dial(near_, far_, to_far_));
    NamedEndpoint& other = reset == &near_ ? far_ : near_;
    const Generation before = StateOf(other).generation;
    ASSERT_OK(reset->Reset({}));
    ASSERT_OK(Dial(near_, far_, to_far_));
    EXPECT_TRUE(AreConnected());
    EXPECT_NE(StateOf(other).generation, before);
  }
}

}  // namespace
}  // namespace rdmad
