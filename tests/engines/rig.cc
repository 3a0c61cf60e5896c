#include "tests/engines/rig.h"

#include <filesystem>
#include <random>

#include "absl/strings/str_split.h"
#include "dataplane/engines/verbs/discovery.h"
#include "dataplane/one_sided.h"

namespace rdmad {
namespace {

constexpr size_t kBatchBytes = 1 << 20;

// Its period of 251 divides no MTU, so a packet in the wrong place shows.
std::byte ByteAt(uint8_t seed, size_t offset) {
  return static_cast<std::byte>(seed + offset % 251);
}

Side ParseSide(const std::string& text) {
  const std::pair<std::string, std::string> parts = absl::StrSplit(text, '@');
  return {parts.first == "verbs" ? Engine::kVerbs : Engine::kSoft, Need(Gid::Parse(parts.second))};
}

}  // namespace

std::vector<Sides> SidesUnderTest() {
  const char* given = std::getenv("RDMAD_TEST_SIDES");
  const std::pair<std::string, std::string> parts =
      absl::StrSplit(given != nullptr ? given : "soft@127.0.0.2,soft@127.0.0.3", ',');
  Side a = ParseSide(parts.first);
  Side b = ParseSide(parts.second);
  if (const char* ipv6 = given != nullptr ? std::getenv("RDMAD_TEST_IPV6") : "::1,::1") {
    const std::pair<std::string, std::string> addresses = absl::StrSplit(ipv6, ',');
    a.ipv6 = Need(Gid::Parse(addresses.first));
    b.ipv6 = Need(Gid::Parse(addresses.second));
  }
  if (a.engine == b.engine) return {{a, b}};
  return {{a, b}, {b, a}};
}

std::ostream& operator<<(std::ostream& out, const Sides& sides) {
  const auto name = [](const Side& side) {
    return side.engine == Engine::kVerbs ? "Verbs" : "Soft";
  };
  return out << name(sides.sender) << "To" << name(sides.receiver);
}

std::string_view VendorUnderTest() {
  const char* const name = std::getenv("RDMAD_TEST_VENDOR");
  return name != nullptr ? name : "";
}

bool LinkIsLossy() { return std::getenv("RDMAD_TEST_LOSSY") != nullptr; }

std::ostream& operator<<(std::ostream& out, const Content& content) {
  return out << "{" << content.length << " bytes, immediate "
             << (content.immediate ? std::to_string(*content.immediate) : "none") << ", seed "
             << int{content.seed} << "}";
}

std::vector<Content> RandomContents(size_t count, uint32_t longest, uint32_t seed) {
  std::mt19937 random(seed);
  std::vector<Content> contents(count);
  for (size_t i = 0; i < count; ++i) {
    contents[i] = {static_cast<uint32_t>(1 + random() % longest), i,
                   static_cast<uint8_t>(random())};
  }
  return contents;
}

void FillRandomly(std::span<std::byte> bytes, uint32_t seed) {
  std::minstd_rand random(seed + 1);
  for (std::byte& byte : bytes) byte = static_cast<std::byte>(random() >> 8);
}

Party::Party(Dataplane& dataplane, const EndpointConfig& config) {
  endpoint_ = Need(dataplane.CreateEndpoint(
      config, {.frames = {.on_frame = std::bind_front(&Party::Record, this)},
               .on_change = [this](const EndpointStatus& status) {
                 const std::lock_guard lock(mutex_);
                 states_.push_back(status.state);
               }}));
}

Party::~Party() { endpoint_->Delete().IgnoreError(); }

void Party::Record(uint64_t sequence, const Frame& frame, std::span<const std::byte> payload) {
  if (frame.kind != FrameKind::kMessage) {
    const std::lock_guard lock(mutex_);
    writes_.push_back(frame);
    return;
  }
  Content content{.length = frame.length};
  if (frame.has_immediate) content.immediate = frame.immediate;
  if (!payload.empty()) content.seed = static_cast<uint8_t>(payload[0]);
  size_t right = 0;
  while (right < payload.size() && payload[right] == ByteAt(content.seed, right)) ++right;
  EXPECT_EQ(right, frame.length) << "in frame " << sequence;

  const std::lock_guard lock(mutex_);
  EXPECT_EQ(sequence, frames_.size() + writes_.size());
  frames_.push_back(content);
}

std::future<absl::Status> Party::StartSending(std::span<const Content> contents) {
  size_t total = 0;
  for (const Content& content : contents) total += content.length;
  Batch& batch = batches_.emplace_back();
  batch.buffer = Need(endpoint_->AllocateSendBuffer(total));
  std::span<std::byte> rest = batch.buffer->bytes();
  for (const Content& content : contents) {
    for (size_t i = 0; i < content.length; ++i) rest[i] = ByteAt(content.seed, i);
    batch.messages.push_back(
        batch.buffer->MessageOf(rest.first(content.length), content.immediate));
    rest = rest.subspan(content.length);
  }
  const auto done = std::make_shared<std::promise<absl::Status>>();
  std::future<absl::Status> outcome = done->get_future();
  const SendDone finish = [done](const SendOutcome& ended) { done->set_value(ended.status); };
  if (absl::Status queued = endpoint_->Send(batch.messages, finish); !queued.ok()) finish({queued});
  return outcome;
}

absl::Status Party::Send(std::span<const Content> contents) {
  while (!contents.empty()) {
    size_t count = 0;
    for (size_t bytes = 0; count < contents.size() && bytes < kBatchBytes; ++count) {
      bytes += contents[count].length;
    }
    const absl::Status sent = StartSending(contents.first(count)).get();
    batches_.pop_back();
    RDMAD_RETURN_IF_ERROR(sent);
    contents = contents.subspan(count);
  }
  return absl::OkStatus();
}

absl::Status Party::Run(std::span<const Message> messages) {
  const auto done = std::make_shared<std::promise<absl::Status>>();
  std::future<absl::Status> outcome = done->get_future();
  RDMAD_RETURN_IF_ERROR(endpoint_->Send(
      messages, [done](const SendOutcome& ended) { done->set_value(ended.status); }));
  return outcome.get();
}

absl::Status Party::Post(const Message& message) { return Run({&message, 1}); }

absl::Status Party::Move(Operation operation, uint64_t local_offset, uint64_t remote_offset,
                         uint64_t length, std::optional<uint32_t> immediate) {
  RDMAD_ASSIGN_OR_RETURN(const LocalRange local, endpoint_->RegionRange(local_offset, length));
  RDMAD_ASSIGN_OR_RETURN(
      const auto messages,
      PlanOneSided(endpoint_->status(),
                   {.local = local, .immediate = immediate, .operation = operation},
                   remote_offset));
  return Run(messages);
}

std::vector<Frame> Party::AwaitWrites(size_t count) const {
  EXPECT_TRUE(Eventually([&] {
    const std::lock_guard lock(mutex_);
    return writes_.size() >= count;
  }));
  const std::lock_guard lock(mutex_);
  return writes_;
}

std::vector<Content> Party::AwaitFrames(size_t count) const {
  EXPECT_TRUE(Eventually([&] {
    const std::lock_guard lock(mutex_);
    return frames_.size() >= count;
  }));
  const std::lock_guard lock(mutex_);
  return frames_;
}

absl::Status Party::AwaitError() const {
  EXPECT_TRUE(Eventually([&] { return endpoint_->status().state == EndpointState::kError; }));
  return endpoint_->status().error;
}

std::vector<EndpointState> Party::states() const {
  const std::lock_guard lock(mutex_);
  return states_;
}

size_t EngineTest::CountDescriptors() {
  // libibverbs keeps a descriptor or two from its first use on.
  verbs::ListDevices();
  return std::ranges::distance(std::filesystem::directory_iterator("/proc/self/fd"));
}

void EngineTest::TearDown() {
  parties_.clear();
  near_.reset();
  far_.reset();
  EXPECT_EQ(CountDescriptors(), descriptors_before_);
}

EndpointConfig EngineTest::ConfigFor(const Side& side) const {
  EndpointConfig config{
      .engine = side.engine, .place = {.address = side.address}, .slot_count = 64};
  // A device sends only to the standard port. Otherwise any will do, and suites can run side by
  // side.
  if (GetParam().sender.engine == GetParam().receiver.engine) config.udp_port = 0;
  return config;
}

std::pair<Party&, Party&> EngineTest::ConnectedPair(
    const std::function<void(EndpointConfig&)>& edit) {
  EndpointConfig near = SenderConfig();
  EndpointConfig far = ReceiverConfig();
  edit(near);
  edit(far);
  Party& sender = AddSender(near);
  Party& receiver = AddReceiver(far);
  EXPECT_OK(Connect(sender, receiver));
  return {sender, receiver};
}

absl::Status EngineTest::Connect(Party& a, Party& b) {
  RDMAD_RETURN_IF_ERROR(a->Connect(b.address()));
  return b->Connect(a.address());
}

}  // namespace rdmad
