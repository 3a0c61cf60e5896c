#include <algorithm>
#include <filesystem>
#include <future>
#include <random>
#include <set>
#include <stdexcept>

#include "absl/strings/str_split.h"
#include "base/version.h"
#include "client/cli/support/child_process.h"
#include "client/cpp/client.h"
#include "tests/matchers/matchers.h"

namespace rdmad {
namespace {

using absl::StatusCode;
using Payloads = SubscribeOptions::Payloads;

constexpr uint32_t kSlots = 8;

std::string TextOf(const FrameHandle& frame) {
  return {reinterpret_cast<const char*>(frame.payload().data()), frame.payload().size()};
}

// Endpoint "out" is connected to "in", and frame n has the text of n.
class SubscriptionTest : public ::testing::Test {
 protected:
  void SetUp() override {
    const char* given = std::getenv("RDMAD_TEST_SIDES");
    const std::vector<std::string> sides = absl::StrSplit(
        given != nullptr ? given : "soft@127.0.0.2,soft@127.0.0.3", absl::ByAnyChar("@,"));
    for (const auto& [name, address] : {std::pair("in", sides[1]), std::pair("out", sides[3])}) {
      v1::CreateEndpointRequest create;
      create.set_name(name);
      create.set_address(address);
      create.set_slot_count(kSlots);
      create.mutable_options()->set_udp_port(0);
      if (region_) *create.mutable_region() = *region_;
      if (create.name() == "in") create.set_profile_text(profile_);
      ASSERT_OK(client_->CreateEndpoint(create));
    }
    v1::ConnectEndpointRequest connect;
    connect.set_name("out");
    connect.mutable_peer()->set_target(target_);
    connect.mutable_peer()->set_name("in");
    ASSERT_OK(client_->ConnectEndpoint(connect));
  }

  void Send(size_t count) {
    for (v1::SendRequest request; count > 0; --count) {
      request.set_name("out");
      request.set_payload(std::to_string(sent_++));
      ASSERT_OK(client_->Send(request));
    }
  }

  static std::vector<FrameHandle> Take(Subscription& subscription, size_t count) {
    std::vector<FrameHandle> frames(count);
    for (FrameHandle& frame : frames) frame = Need(subscription.Next());
    return frames;
  }

  v1::Reader Stats() const { return Need(client_->GetEndpoint("in")).readers().at(0); }
  bool Delivers(uint64_t count) const {
    return Eventually([&] { return Stats().delivered_count() == count; });
  }

  const std::unique_ptr<cli::ChildProcess> daemon_ =
      Need(cli::ChildProcess::Start({"server/rdmad", "--listen=127.0.0.1:0"}));
  const std::string target_ = Need(daemon_->AwaitLine("rdmad is listening on "));
  std::unique_ptr<Client> client_ = Need(Client::Create(target_));
  uint64_t sent_ = 0;
  std::optional<v1::Region> region_;
  std::string profile_;
};

class ImageSubscriptionTest : public SubscriptionTest {
 protected:
  ImageSubscriptionTest() {
    profile_ = R"({dtype: uint16, shape: [2], image: {
      header_bytes: 2, packet_bytes: 2, fill: 0xff, window: 1, timeout: 120s,
      fields: [{name: frame, width_bytes: 1}, {name: part, offset_bytes: 1, width_bytes: 1}],
      frame: {field: frame}, axes: [{field: part, first: 1}]}})";
  }
};

TEST_F(ImageSubscriptionTest, AnImageHasItsNumberMaskAndHeader) {
  const auto shared = Need(client_->Subscribe("in"));
  const auto streamed = Need(client_->Subscribe("in", {.payloads = Payloads::kInStream}));
  for (const char* packet : {"\5\2\1\1", "\6\1\2\2", "\6\2\3\3"}) {
    v1::SendRequest request;
    request.set_name("out");
    request.set_payload(packet);
    ASSERT_OK(client_->Send(request));
  }
  for (Subscription* subscription : {shared.get(), streamed.get()}) {
    const std::vector<FrameHandle> frames = Take(*subscription, 2);
    const auto pixels = [&](size_t i) {
      const std::span<const uint16_t> all = frames[i].array<uint16_t>();
      return std::vector(all.begin(), all.end());
    };
    EXPECT_THAT(pixels(0), testing::ElementsAre(0xffff, 0x101));
    EXPECT_THAT(pixels(1), testing::ElementsAre(0x202, 0x303));
    const FrameImage& image = *frames[0]->image;
    EXPECT_EQ(std::tuple(image.frame_number(), image.has_packet(0), image.has_packet(1)),
              std::tuple(5, false, true));
    EXPECT_EQ(image.header("part"), 2);
    EXPECT_EQ(image.header("other"), std::nullopt);
    EXPECT_EQ(image.layout().dtype(), "uint16");
    EXPECT_EQ(frames[0]->integrity, v1::Frame::DAMAGED);
  }
}

TEST_F(SubscriptionTest, FramesReleaseThemselvesInAnyOrder) {
  const auto subscription = Need(client_->Subscribe("in"));
  EXPECT_OK(subscription->fallback_reason());
  Send(kSlots);
  std::vector<FrameHandle> frames = Take(*subscription, kSlots);
  frames.resize(1);
  EXPECT_TRUE(Need(subscription->NextBatch(1, std::chrono::milliseconds(1))).frames.empty());
  EXPECT_TRUE(Stats().blocking());
  EXPECT_EQ(TextOf(frames[0]), "0");
  frames[0].Release();
  frames[0].Release();
  EXPECT_TRUE(frames[0].payload().empty());
  EXPECT_TRUE(Delivers(kSlots));
}

TEST_F(SubscriptionTest, OtherThreadsReleaseWhileTheReaderWaits) {
  const size_t rounds = Count(20, 500);
  const auto subscription = Need(client_->Subscribe("in"));
  const std::jthread sender([&] { Send(rounds * kSlots); });
  std::mt19937 random(1);
  std::vector<std::jthread> users;
  for (size_t round = 0; round < rounds; ++round) {
    std::vector<FrameHandle> frames = Take(*subscription, kSlots);
    std::ranges::shuffle(frames, random);
    users.clear();
    for (FrameHandle& frame : frames) {
      users.emplace_back([frame = std::move(frame)]() mutable {
        EXPECT_EQ(TextOf(frame), std::to_string(frame->sequence));
        frame.Release();
      });
    }
  }
  EXPECT_TRUE(Delivers(rounds * kSlots));
}

TEST_F(SubscriptionTest, ANamedReaderKeepsWhatWasHeldOrNeverTaken) {
  ASSERT_OK(client_->Subscribe("in", {.reader = "r"}));
  Send(4);
  ASSERT_TRUE(Eventually([&] { return Stats().pending_count() == 4; }));
  // The frame outlives its subscription, and is then the only one released.
  FrameHandle first = Need(Need(client_->Subscribe("in", {.reader = "r"}))->Next());
  EXPECT_TRUE(Stats().attached());
  EXPECT_EQ(TextOf(first), "0");
  first.Release();
  EXPECT_EQ(Stats().pending_count(), 3);

  const auto subscription = Need(client_->Subscribe("in", {.reader = "r"}));
  std::vector<FrameHandle> frames = Take(*subscription, 3);
  frames[0].Release();
  frames[2].Release();
  EXPECT_OK(subscription->Close());
  frames.clear();
  EXPECT_EQ(Stats().pending_count(), 2);
}

TEST_F(SubscriptionTest, ANamedReaderKeepsWhatAnExceptionLeftUnhandled) {
  ASSERT_OK(client_->Subscribe("in", {.reader = "r"}));
  Send(6);
  const auto read = [&] {
    const auto subscription = Need(client_->Subscribe("in", {.reader = "r"}));
    Take(*subscription, 2);
    const std::vector<FrameHandle> frames = Take(*subscription, 3);
    throw std::runtime_error("disk full");
  };
  EXPECT_THROW(read(), std::runtime_error);
  EXPECT_EQ(Stats().pending_count(), 4);
}

TEST_F(SubscriptionTest, OneThatReadsOnGetsThoseAgainAndMissesOnlyAFrameThatFailsTwice) {
  const auto subscription = Need(client_->Subscribe("in", {.reader = "r"}));
  const std::jthread sender([&] { Send(size_t{3} * kSlots); });
  std::set<std::string> handled;
  for (bool hiccup = true; handled.size() < 3 * kSlots - 1;) {
    try {
      for (const FrameHandle& frame : Need(subscription->NextBatch()).frames) {
        if (frame->sequence == 2 || (frame->sequence == 12 && std::exchange(hiccup, false))) {
          throw std::runtime_error("cannot parse it");
        }
        handled.insert(TextOf(frame));
      }
    } catch (const std::runtime_error&) {
    }
  }
  EXPECT_FALSE(handled.contains("2"));
  EXPECT_EQ(subscription->missed_count(), 1);
}

TEST_F(SubscriptionTest, ANamedReaderKeepsWhatItNeverLookedAtUnlessItReadsOn) {
  ASSERT_OK(client_->Subscribe("in", {.reader = "r"}));
  Send(6);
  ASSERT_TRUE(Eventually([&] { return Stats().pending_count() == 6; }));
  for (const bool reads_on : {false, true}) {
    {
      const auto subscription = Need(client_->Subscribe("in", {.reader = "r"}));
      EXPECT_EQ(Need(subscription->NextBatch(3)).frames.at(0)->sequence, reads_on ? 1 : 0);
      ASSERT_TRUE(!reads_on || subscription->NextBatch(1).ok());
    }
    EXPECT_EQ(Stats().pending_count(), reads_on ? 2 : 5);
  }
}

TEST_F(SubscriptionTest, AnExceptionHoldsNothingOfAnUnnamedReaderOrOfADestructorThatReads) {
  struct Drain {
    ~Drain() { Take(subscription, 1); }
    Subscription& subscription;
  };
  const auto named = Need(client_->Subscribe("in", {.reader = "r"}));
  const auto unnamed = Need(client_->Subscribe("in"));
  Send(1);
  const auto read = [&] {
    const Drain drain{*named};
    const FrameHandle frame = Need(unnamed->Next());
    throw std::runtime_error("disk full");
  };
  EXPECT_THROW(read(), std::runtime_error);
  EXPECT_TRUE(Eventually([&] { return client_->DeleteEndpoint("in").ok(); }));
}

// The slots are more than the pages, so the sender does not wait.
class PagesTest : public SubscriptionTest {
 protected:
  PagesTest() {
    region_.emplace().set_page_bytes(1);
    region_->set_page_count(4);
    region_->set_remote_write(true);
  }

  void Write(size_t count) {
    for (v1::WriteRequest request; count > 0; --count, ++sent_) {
      request.set_name("out");
      request.set_payload(std::to_string(sent_));
      request.set_remote_offset_bytes(sent_ % 4);
      request.set_immediate(sent_ % 4 << 8);
      ASSERT_OK(client_->Write(request));
    }
    ASSERT_TRUE(Eventually(
        [&] { return Need(client_->GetEndpoint("in")).stats().frame_count() == sent_; }));
  }
};

TEST_F(PagesTest, ACopyStaysGoodAndOneInPlaceThatWasOverwrittenStaysSo) {
  const auto copies = Need(client_->Subscribe("in"));
  const auto views = Need(client_->Subscribe("in", {.pages_in_place = true}));
  Write(1);
  const FrameHandle copy = Need(copies->Next());
  FrameHandle view = Need(views->Next());
  EXPECT_TRUE(view.intact());
  Write(4);
  EXPECT_EQ(std::tuple(TextOf(copy), copy.intact(), TextOf(view)), std::tuple("0", true, "4"));
  view.Release();
  EXPECT_FALSE(view.intact());
  // It goes on far enough ahead of the sender to finish the next.
  EXPECT_GE(Need(views->Next())->sequence, 3);
}

TEST_F(PagesTest, WhatIsOverwrittenIsSkippedAndCounted) {
  for (const char* reader : {"shared", "stream"}) {
    ASSERT_OK(client_->Subscribe("in", {.reader = reader}));
  }
  Write(7);
  ASSERT_OK(client_->StopEndpoint("in"));
  for (const auto& [reader, payloads] :
       {std::pair("shared", Payloads::kSharedMemory), std::pair("stream", Payloads::kInStream)}) {
    const auto pages = Need(client_->Subscribe("in", {.reader = reader, .payloads = payloads}));
    std::string read;
    for (auto frame = pages->Next(); frame.ok(); frame = pages->Next()) {
      EXPECT_EQ(frame->info().integrity, v1::Frame::VERIFIED);
      read += TextOf(*frame);
      frame->Release();
    }
    // On a device, the pages that there were receives for may be changing.
    EXPECT_EQ(read,
              Need(client_->GetEndpoint("in")).engine() == v1::Endpoint::SOFT ? "3456" : "56");
    EXPECT_EQ(pages->missed_count(), 7 - read.size());
    EXPECT_OK(pages->Close());
    EXPECT_EQ(Stats().missed_count(), 7 - read.size());
  }
}

TEST_F(SubscriptionTest, AStopEndsTheReadingThoughFramesAreHeld) {
  const auto subscription = Need(client_->Subscribe("in", {.payloads = Payloads::kInStream}));
  Send(2);
  ASSERT_OK(client_->StopEndpoint("in"));
  std::vector<FrameHandle> frames = Take(*subscription, 2);
  EXPECT_THAT(subscription->Next(), Fails(StatusCode::kOutOfRange, "stopped"));
  EXPECT_EQ(TextOf(frames[1]), "1");
  frames.clear();
  EXPECT_THAT(subscription->Next(), Fails(StatusCode::kOutOfRange, "stopped"));
  EXPECT_OK(client_->DeleteEndpoint("in"));
}

TEST_F(SubscriptionTest, AFrameOutlivesItsEndpointDaemonAndClient) {
  const auto subscription = Need(client_->Subscribe("in"));
  const auto orphan = Need(client_->Subscribe("out"));
  Send(1);
  const FrameHandle frame = Need(subscription->Next());
  ASSERT_OK(client_->DeleteEndpoint("in", {.force = true}));
  EXPECT_THAT(subscription->Next(), Fails(StatusCode::kNotFound, "deleted"));
  client_.reset();
  ASSERT_OK(daemon_->Stop());
  EXPECT_EQ(orphan->Next().status().code(), StatusCode::kUnavailable);
  EXPECT_TRUE(frame.intact());
  EXPECT_EQ(TextOf(frame), "0");
}

TEST_F(SubscriptionTest, AFrameKnowsWhenItsReaderWasTakenOver) {
  const auto old = Need(client_->Subscribe("in", {.reader = "r"}));
  Send(1);
  const FrameHandle frame = Need(old->Next());
  const auto successor = Need(client_->Subscribe("in", {.reader = "r"}));
  Take(*successor, 1);
  Send(kSlots);
  EXPECT_FALSE(frame.intact());
  EXPECT_THAT(old->Next(), Fails(StatusCode::kAborted, "another client"));
}

TEST_F(SubscriptionTest, AMemberThatHasHungIsGivenNoMoreOfItsBatch) {
  const auto hung =
      Need(client_->Subscribe("in", {.group = "g", .hold_timeout = std::chrono::seconds(2)}));
  Send(3);
  // Its first lease has one frame, and its second two.
  Take(*hung, 1);
  const FrameHandle held = Need(hung->Next());
  const auto other = Need(client_->Subscribe("in", {.group = "g"}));
  EXPECT_TRUE(Take(*other, 2).at(0)->repeated);
  for (uint32_t i = 0; i < kSlots; ++i) {
    Send(1);
    Take(*other, 1);
  }
  EXPECT_FALSE(held.intact());
  EXPECT_EQ(hung->Next().status().code(), StatusCode::kAborted);
}

TEST_F(SubscriptionTest, AStalledLossyReaderGetsCopiesAndAnExactCount) {
  const auto subscription = Need(client_->Subscribe("in", {.lossy = true}));
  Send(50);
  ASSERT_OK(client_->StopEndpoint("in"));
  uint64_t read = 0;
  for (auto frame = subscription->Next(); frame.ok(); frame = subscription->Next(), ++read) {
    EXPECT_EQ(TextOf(*frame), std::to_string(frame->info().sequence));
  }
  EXPECT_GE(read, kSlots / 2);
  EXPECT_LT(read, kSlots);
  EXPECT_EQ(read + subscription->missed_count(), 50);
}

TEST_F(SubscriptionTest, CloseEndsAReadOnAnotherThread) {
  for (const bool lossy : {false, true}) {
    const auto subscription = Need(client_->Subscribe("in", {.lossy = lossy}));
    auto read = std::async(std::launch::async, [&] { return subscription->Next().status(); });
    EXPECT_OK(subscription->Close());
    EXPECT_THAT(read.get(), Fails(StatusCode::kCancelled, "closed"));
  }
}

TEST_F(SubscriptionTest, OneThatCannotMapTheSlotsLeavesNoNewReader) {
  const SubscribeOptions shared{.reader = "r", .payloads = Payloads::kSharedMemory};
  std::filesystem::remove(Need(client_->Subscribe("in", shared))->attachment().slots_path());
  EXPECT_FALSE(client_->Subscribe("in", shared).ok());
  EXPECT_FALSE(client_->Subscribe("in", {.reader = "new", .payloads = shared.payloads}).ok());
  EXPECT_EQ(Need(client_->GetEndpoint("in")).readers_size(), 1);
  EXPECT_EQ(Stats().name(), "r");
}

TEST_F(SubscriptionTest, WatchFramesGivesTheDaemonsOwnMessages) {
  v1::WatchFramesRequest request;
  request.set_name("in");
  request.set_include_payload(true);
  const auto stream = client_->WatchFrames(request);
  EXPECT_EQ(Need(stream->Read()).frames_size(), 0);
  Send(1);
  EXPECT_EQ(Need(stream->Read()).frames().at(0).payload(), "0");
}

TEST_F(SubscriptionTest, ASendSaysWhatBecameOfIt) {
  v1::SendRequest request;
  request.set_name("out");
  request.set_payload(std::string(5 << 20, 'x'));
  EXPECT_THAT(client_->Send(request), Fails(StatusCode::kResourceExhausted, "--max-request"));
  EXPECT_EQ(Need(client_->GetVersion()).version(), kVersion);
  ASSERT_OK(daemon_->Stop());
  request.clear_payload();
  EXPECT_THAT(client_->Send(request), Fails(StatusCode::kUnavailable, "outcome unknown"));
}

v1::SendStreamRequest BatchOf(size_t first, size_t count) {
  v1::SendStreamRequest batch;
  for (size_t i = 0; i < count; ++i) batch.add_messages()->set_payload(std::to_string(first + i));
  return batch;
}

TEST_F(SubscriptionTest, AStreamOfMessagesWaitsForTheReader) {
  const auto subscription = Need(client_->Subscribe("in"));
  const auto stream = client_->SendStream("out");
  for (size_t i = 0; i < 10; ++i) ASSERT_OK(stream->Write(BatchOf(i * kSlots, kSlots)));
  EXPECT_EQ(stream->Await(kSlots).acknowledged, kSlots);
  for (size_t i = 0; i < size_t{10} * kSlots; ++i) {
    ASSERT_EQ(TextOf(Need(subscription->Next())), std::to_string(i));
  }
  EXPECT_OK(stream->Finish());
  EXPECT_EQ(stream->progress().acknowledged, 10 * kSlots);
  EXPECT_THAT(stream->Write({}), Fails(StatusCode::kFailedPrecondition, "finished"));
}

TEST_F(SubscriptionTest, AStreamThatIsCancelledLeavesItsLastMessagesUnknown) {
  const auto subscription = Need(client_->Subscribe("in"));
  const auto stream = client_->SendStream("out");
  ASSERT_OK(stream->Write(BatchOf(0, kSlots)));
  ASSERT_OK(stream->Write(BatchOf(kSlots, 3)));
  stream->Await(kSlots);
  stream->Cancel();
  EXPECT_THAT(stream->Finish(), Fails(StatusCode::kCancelled, ""));
  EXPECT_EQ(stream->progress().unknown, 3);
  EXPECT_THAT(client_->SendStream("ghost")->Finish(), Fails(StatusCode::kNotFound, "ghost"));
  const auto misnamed = client_->SendStream("\xff");
  EXPECT_FALSE(misnamed->Write(BatchOf(0, 1)).ok() && misnamed->Finish().ok());
}

TEST_F(SubscriptionTest, AFailureComesAtOnceAndAgainWithTheNextFrame) {
  bool has_connected = false;
  for (const Payloads payloads : {Payloads::kSharedMemory, Payloads::kInStream}) {
    // By hand, so that the sender does not know the size of a slot.
    const auto connect = [&] {
      // The end of the link resets "in" too.
      const v1::Endpoint out = Need(client_->ResetEndpoint("out"));
      ASSERT_TRUE(Eventually([&] {
        return has_connected || Need(client_->GetEndpoint("in")).state() == v1::Endpoint::INIT;
      }));
      has_connected = true;
      const std::array sides = {out, Need(client_->ResetEndpoint("in"))};
      for (int side = 0; side < 2; ++side) {
        v1::ConnectEndpointRequest request;
        request.set_name(sides[side].name());
        *request.mutable_remote() = sides[1 - side].local();
        request.mutable_remote()->clear_max_message_bytes();
        ASSERT_OK(client_->ConnectEndpoint(request));
      }
    };
    connect();
    const auto subscription = Need(client_->Subscribe("in", {.payloads = payloads}));
    v1::SendRequest too_large;
    too_large.set_name("out");
    too_large.set_payload(std::string(5000, 'x'));
    EXPECT_FALSE(client_->Send(too_large).ok());
    const Subscription::Batch batch = Need(subscription->NextBatch());
    EXPECT_TRUE(batch.frames.empty());
    EXPECT_EQ(batch.events.back().kind, EventKind::kFailed);

    connect();
    Send(1);
    const FrameHandle frame = Need(subscription->Next());
    ASSERT_GE(frame->events.size(), 3);
    const std::span last = std::span(frame->events).last(3);
    EXPECT_EQ(std::tuple(last[0].kind, last[1].kind, last[2].kind, frame->lost_before),
              std::tuple(EventKind::kFailed, EventKind::kReset, EventKind::kConnected, 0));
  }
}

}  // namespace
}  // namespace rdmad
