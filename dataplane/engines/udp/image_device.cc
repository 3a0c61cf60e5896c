#include "dataplane/engines/udp/image_device.h"

#include <netinet/udp.h>

#include <algorithm>
#include <deque>

#include "base/sockets.h"
#include "base/status.h"
#include "dataplane/engines/udp/image_poller.h"
#include "dataplane/engines/udp/socket_queue_pair.h"

namespace rdmad::udp {
namespace {

constexpr std::chrono::microseconds kLongestNap{250};
// Or a fast sender could keep a stop waiting for ever.
constexpr std::chrono::milliseconds kLongestDrain{200};

// The time in which 100 Gbit/s fill half of its buffer. Linux charges twice a packet's length.
Clock::duration PatienceOf(const UniqueFd& socket) {
  constexpr int kChargedBytesPerNs = 25;
  int bytes = 0;
  socklen_t size = sizeof(bytes);
  getsockopt(socket.get(), SOL_SOCKET, SO_RCVBUF, &bytes, &size);
  return std::chrono::nanoseconds(bytes / 2 / kChargedBytesPerNs);
}

class ImageSource final : public CompletionSource {
 public:
  ImageSource(UniqueFd epoll, WorkerContext& worker, int buffer_bytes)
      : poller_(std::move(epoll)), worker_(worker), buffer_bytes_(buffer_bytes) {}

  absl::StatusOr<std::unique_ptr<QueuePair>> CreateQueuePair(ProtectionDomain& domain,
                                                             QueuePairConfig config) override;

  Polled Poll(std::span<Completion> /*out*/) override { return poller_.Poll(); }
  void Flush() override {}
  void Arm() override {}
  Sleep NextSleep() const override { return poller_.NextSleep(); }
  void Wake() override {}

  ImagePoller& poller() { return poller_; }
  WorkerContext& worker() const { return worker_; }

 private:
  ImagePoller poller_;
  WorkerContext& worker_;
  const int buffer_bytes_;
};

class ImageQueuePair final : public SocketsQueuePair {
 public:
  ImageQueuePair(ImageSource& source, const QueuePairConfig& config, int buffer_bytes)
      : SocketsQueuePair(config.port, buffer_bytes),
        intake_(*config.intake),
        buffer_bytes_(buffer_bytes) {
    parts_.push_back({&source});
    for (CompletionSource* helper : intake_.helpers) {
      parts_.push_back({static_cast<ImageSource*>(helper)});
    }
  }
  ~ImageQueuePair() override { StopReading(); }

  absl::Status ToInit() override {
    RDMAD_RETURN_IF_ERROR(sockets().Open());
    for (const UniqueFd& socket : sockets().sockets()) {
      RDMAD_RETURN_IF_ERROR(SetSocketOption(socket, IPPROTO_UDP, UDP_GRO, 1));
      // An image comes in one burst. This passes net.core.rmem_max, given CAP_NET_ADMIN.
      SetSocketOption(socket, SOL_SOCKET, SO_RCVBUFFORCE, buffer_bytes_).IgnoreError();
    }
    return absl::OkStatus();
  }

  absl::Status ToReadyToReceive(const Address& /*remote*/, uint32_t /*mtu_bytes*/) override {
    RDMAD_RETURN_IF_ERROR(ShareOut());
    absl::Status added;
    for (Part& part : parts_) {
      part.source->worker().Run([&] {
        added.Update(part.source->poller().Add(part.member));
        part.is_added = true;
      });
    }
    if (!added.ok()) StopReading();
    return added;
  }

  absl::Status ToError() override {
    const auto has_waiting = [](const UniqueFd& fd) {
      return MemoryOf(fd.get()).waiting_bytes > 0;
    };
    for (const auto until = Clock::now() + kLongestDrain;
         parts_.front().is_added && Clock::now() < until &&
         std::ranges::any_of(sockets().sockets(), has_waiting);) {
      for (const Part& part : parts_) part.source->worker().Run([] {});
    }
    return ToReset();
  }

  absl::Status ToReset() override {
    StopReading();
    sockets().Close();
    return absl::OkStatus();
  }

  absl::Status PostReceives(std::span<const ReceiveRequest> /*requests*/) override {
    return absl::InternalError("the sockets of an image endpoint take no receives");
  }

  // The kernel counts a run that it has merged as one, so only the masks tell how much is lost.
  void ReportLosses(bool is_final, absl::FunctionRef<void(const Loss&)> tell) override {
    DestinationSockets::Counts counts = told_;
    if (is_final) {
      counts = sockets().counts();
    } else if (const std::optional<uint64_t> drops = sockets().KeepCounting()) {
      counts.kernel_drops = *drops;
    }
    tell({.cause = Drop::kSocketOverflow, .certain = counts.kernel_drops - told_.kernel_drops});
    tell({.cause = Drop::kDiscarded, .certain = counts.discarded - told_.discarded});
    told_ = counts;
  }

 private:
  struct Part {
    ImageSource* source = nullptr;
    ImagePoller::Member member;
    bool is_added = false;
  };

  // The destinations go to the workers in turn.
  absl::Status ShareOut() {
    const std::span<const UniqueFd> all = sockets().sockets();
    relays_.clear();
    for (Part& part : parts_) {
      part.member = {.patience = std::min<Clock::duration>(PatienceOf(all.front()), kLongestNap)};
    }
    parts_.front().member.intake = &intake_;
    for (size_t i = 0; i < all.size(); ++i) {
      ImagePoller::Tap tap{.socket = all[i].get(), .destination = static_cast<uint8_t>(i)};
      if (const size_t part = i % parts_.size(); part != 0) {
        RDMAD_ASSIGN_OR_RETURN(Doorbell doorbell, Doorbell::Create());
        tap.relay = &relays_.emplace_back(
            intake_.relay_memory.subspan(relays_.size() * kRelayBytes, kRelayBytes),
            std::move(doorbell));
        parts_[part].member.taps.push_back(tap);
      }
      parts_.front().member.taps.push_back(tap);
    }
    // A relay holds less than a socket does.
    if (parts_.size() > 1) parts_.front().member.patience = {};
    return absl::OkStatus();
  }

  // The helpers first, so that nothing stays in a relay.
  void StopReading() {
    for (auto part = parts_.rbegin(); part != parts_.rend(); ++part) {
      if (!std::exchange(part->is_added, false)) continue;
      part->source->worker().Run([&] { part->source->poller().Remove(part->member); });
    }
  }

  const ImageIntake intake_;
  const int buffer_bytes_;
  // The first is on the worker that assembles.
  std::vector<Part> parts_;
  std::deque<Relay> relays_;
  DestinationSockets::Counts told_;
};

absl::StatusOr<std::unique_ptr<QueuePair>> ImageSource::CreateQueuePair(
    ProtectionDomain& /*domain*/, QueuePairConfig config) {
  auto queue_pair = std::make_unique<ImageQueuePair>(*this, config, buffer_bytes_);
  // Its owner needs to know the ports now.
  RDMAD_RETURN_IF_ERROR(queue_pair->ToInit());
  return queue_pair;
}

}  // namespace

std::unique_ptr<Device> OpenImageDevice(int buffer_bytes) {
  return std::make_unique<SocketsDevice<ImageSource>>(buffer_bytes);
}

}  // namespace rdmad::udp
