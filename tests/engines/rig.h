// The fixture of the behavioural suite. RDMAD_TEST_SIDES, like "verbs@192.0.2.1,soft@192.0.2.2",
// names two engines and addresses; if the engines differ, every test runs both ways round.
// RDMAD_TEST_IPV6 has an IPv6 address for each side, like "::1,::1".
#pragma once

#include <future>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <ostream>
#include <vector>

#include "dataplane/dataplane.h"
#include "tests/matchers/matchers.h"

namespace rdmad {

struct Side {
  Engine engine = Engine::kSoft;
  Gid address;
  std::optional<Gid> ipv6;
};

struct Sides {
  Side sender;
  Side receiver;
};

std::vector<Sides> SidesUnderTest();
std::ostream& operator<<(std::ostream& out, const Sides& sides);
bool LinkIsLossy();
// Whose NIC tests/vendors makes rxe behave as, or empty.
std::string_view VendorUnderTest();

#define INSTANTIATE_FOR_ENGINES(suite)                                            \
  INSTANTIATE_TEST_SUITE_P(Engines, suite, ::testing::ValuesIn(SidesUnderTest()), \
                           ::testing::PrintToStringParamName())

// A message in brief: its bytes are a function of `seed`.
struct Content {
  bool operator==(const Content&) const = default;

  uint32_t length = 0;
  std::optional<uint32_t> immediate;
  uint8_t seed = 0;
};
std::ostream& operator<<(std::ostream& out, const Content& content);

inline constexpr Content kHello{.length = 5, .immediate = 1, .seed = 1};

// `count` messages of seeded random lengths, each with its number as the immediate.
std::vector<Content> RandomContents(size_t count, uint32_t longest, uint32_t seed);

void FillRandomly(std::span<std::byte> bytes, uint32_t seed);

// An endpoint that keeps a record of all that it is told.
class Party {
 public:
  Party(Dataplane& dataplane, const EndpointConfig& config);
  ~Party();

  Endpoint* operator->() const { return endpoint_.get(); }
  Address address() const { return endpoint_->status().local; }

  std::future<absl::Status> StartSending(std::span<const Content> contents);
  // In batches that fit an ordinary user's limit on locked memory.
  absl::Status Send(std::span<const Content> contents);
  absl::Status Send(const Content& content) { return Send({&content, 1}); }

  // Carries out one WRITE or READ whose rkey and address nobody has checked.
  absl::Status Post(const Message& message);
  // A WRITE or READ between `length` bytes of this one's region and the peer's.
  absl::Status Move(Operation operation, uint64_t local_offset, uint64_t remote_offset,
                    uint64_t length, std::optional<uint32_t> immediate = {});

  // Waits until `count` WRITEs have made a frame.
  std::vector<Frame> AwaitWrites(size_t count) const;
  // Waits until `count` SENDs have come. Bytes that no seed explains fail the test.
  std::vector<Content> AwaitFrames(size_t count) const;
  absl::Status AwaitError() const;
  std::vector<EndpointState> states() const;

 private:
  struct Batch {
    std::unique_ptr<SendBuffer> buffer;
    std::vector<Message> messages;
  };

  absl::Status Run(std::span<const Message> messages);
  void Record(uint64_t sequence, const Frame& frame, std::span<const std::byte> payload);

  mutable std::mutex mutex_;
  std::vector<Content> frames_;
  std::vector<Frame> writes_;
  std::vector<EndpointState> states_;
  std::unique_ptr<Endpoint> endpoint_;
  std::list<Batch> batches_;
};

class EngineTest : public ::testing::TestWithParam<Sides> {
 protected:
  // Fails the test if it leaves a descriptor open.
  void TearDown() override;

  EndpointConfig SenderConfig() const { return ConfigFor(GetParam().sender); }
  EndpointConfig ReceiverConfig() const { return ConfigFor(GetParam().receiver); }
  // Each side has a worker of its own.
  Party& AddSender(const EndpointConfig& config) { return parties_.emplace_back(*near_, config); }
  Party& AddReceiver(const EndpointConfig& config) { return parties_.emplace_back(*far_, config); }
  Party& AddSender() { return AddSender(SenderConfig()); }
  Party& AddReceiver() { return AddReceiver(ReceiverConfig()); }
  void RemoveLastParty() { parties_.pop_back(); }

  Dataplane& near() { return *near_; }
  Dataplane& far() { return *far_; }

  // `edit` is applied to the sender's config, and then to the receiver's.
  std::pair<Party&, Party&> ConnectedPair(const std::function<void(EndpointConfig&)>& edit);

  static absl::Status Connect(Party& a, Party& b);

 private:
  static size_t CountDescriptors();
  EndpointConfig ConfigFor(const Side& side) const;

  const size_t descriptors_before_ = CountDescriptors();
  std::unique_ptr<Dataplane> near_ = Need(Dataplane::Start({}));
  std::unique_ptr<Dataplane> far_ = Need(Dataplane::Start({}));
  std::list<Party> parties_;
};

}  // namespace rdmad
