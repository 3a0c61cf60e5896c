// The fixture of the behavioural suite. RDMAD_TEST_SIDES, like "verbs@192.0.2.1,soft@192.0.2.2",
// names two engines and addresses; if the engines differ, every test runs both ways round.
#pragma once

#include <future>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <ostream>
#include <vector>

#include "dataplane/dataplane.h"
#include "dataplane/testing/matchers.h"

namespace rdmad {

struct Side {
  Engine engine = Engine::kSoft;
  Gid address;
};

struct Sides {
  Side sender;
  Side receiver;
};

std::vector<Sides> SidesUnderTest();
std::ostream& operator<<(std::ostream& out, const Sides& sides);
bool LinkIsLossy();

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

  // Waits until `count` frames have come. Bytes that no seed explains fail the test.
  std::vector<Content> AwaitFrames(size_t count) const;
  absl::Status AwaitError() const;
  std::vector<EndpointState> states() const;

 private:
  struct Batch {
    std::unique_ptr<SendBuffer> buffer;
    std::vector<Message> messages;
  };

  void Record(uint64_t sequence, const Frame& frame, std::span<const std::byte> payload);

  mutable std::mutex mutex_;
  std::vector<Content> frames_;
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
