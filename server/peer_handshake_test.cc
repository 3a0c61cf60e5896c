// What happens between the calls of a handshake. tests/api has the cases that two daemons can show.
#include "server/peer_handshake.h"

#include "dataplane/dataplane.h"
#include "dataplane/testing/matchers.h"
#include "proto/conversions.h"

namespace rdmad {
namespace {

class PeerHandshake : public ::testing::Test, public PeerDaemon {
 protected:
  NamedEndpoint Make(const std::string& name) {
    const EndpointConfig config{.engine = Engine::kSoft, .udp_port = 0, .slot_count = 2};
    return {name, config, Need(dataplane_->CreateEndpoint(config))};
  }

  absl::StatusOr<v1::Endpoint> Get(const v1::GetEndpointRequest& /*request*/) override {
    return far_.Describe();
  }
  absl::StatusOr<v1::Endpoint> Connect(const v1::ConnectEndpointRequest& request) override {
    RDMAD_RETURN_IF_ERROR(ConnectTo(far_, request.remote()));
    RDMAD_RETURN_IF_ERROR(before_reply_());
    return far_.Describe();
  }
  absl::StatusOr<v1::Endpoint> Reset(const v1::ResetEndpointRequest& request) override {
    RDMAD_RETURN_IF_ERROR(
        far_.With(request.generation(), [](Endpoint& far) { return far.Reset(); }));
    return far_.Describe();
  }

  void Detach() override {}

  static absl::Status ConnectTo(NamedEndpoint& named, const v1::Address& remote) {
    return named.With({},
                      [&](Endpoint& self) { return self.Connect(Need(ParseAddress("", remote))); });
  }

  const std::unique_ptr<Dataplane> dataplane_ = Need(Dataplane::Start({}));
  NamedEndpoint near_ = Make("near");
  NamedEndpoint far_ = Make("far");
  std::function<absl::Status()> before_reply_;
};

TEST_F(PeerHandshake, AReplyAfterAResetConfiguresNothingAndFreesThePeer) {
  before_reply_ = [&] { return near_.With({}, [](Endpoint& near) { return near.Reset(); }); };
  EXPECT_THAT(ConnectToPeer(near_, *this, {}), Fails(absl::StatusCode::kAborted, "stale"));
  EXPECT_EQ(Need(near_.Describe()).state(), v1::Endpoint::INIT);
  EXPECT_EQ(Need(far_.Describe()).state(), v1::Endpoint::INIT);
}

TEST_F(PeerHandshake, ALostReplyFreesThePeerAndOwnsUpToAReset) {
  ASSERT_OK(ConnectTo(near_, Need(Make("old").Describe()).local()));
  before_reply_ = [] { return absl::UnavailableError("timed out"); };
  v1::ConnectEndpointRequest request;
  request.set_replace(true);
  EXPECT_THAT(ConnectToPeer(near_, *this, request),
              Fails(absl::StatusCode::kUnavailable, "was reset for replace, and then: timed out"));
  EXPECT_EQ(Need(far_.Describe()).state(), v1::Endpoint::INIT);
}

TEST_F(PeerHandshake, SucceedsIfThePeerDialsBackMeanwhile) {
  before_reply_ = [&] { return ConnectTo(near_, Need(far_.Describe()).local()); };
  EXPECT_OK(ConnectToPeer(near_, *this, {}));
  EXPECT_EQ(Need(near_.Describe()).state(), v1::Endpoint::RTS);
  EXPECT_EQ(Need(far_.Describe()).state(), v1::Endpoint::RTS);
}

}  // namespace
}  // namespace rdmad
