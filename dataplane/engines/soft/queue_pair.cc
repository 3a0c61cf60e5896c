#include "dataplane/engines/soft/queue_pair.h"

#include <bit>

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "net/routes.h"

namespace rdmad::soft {
namespace {

constexpr std::pair<Drop, DropCounter QueuePairCounters::*> kDrops[] = {
    {Drop::kAccessDenied, &QueuePairCounters::access_denied},
    {Drop::kBadIcrc, &QueuePairCounters::bad_icrc},
    {Drop::kCongestionNotification, &QueuePairCounters::congestion_notification},
    {Drop::kDuplicate, &QueuePairCounters::duplicate},
    {Drop::kInvalidRequest, &QueuePairCounters::invalid_request},
    {Drop::kMissingPacket, &QueuePairCounters::missing_packet},
    {Drop::kNoReceivePosted, &QueuePairCounters::no_receive_posted},
    {Drop::kNotConnected, &QueuePairCounters::not_connected},
    {Drop::kOutOfRange, &QueuePairCounters::out_of_range},
    {Drop::kOutOfSequence, &QueuePairCounters::out_of_sequence},
    {Drop::kTooLarge, &QueuePairCounters::too_large},
    {Drop::kUnexpectedResponse, &QueuePairCounters::unexpected_response},
    {Drop::kUnsupportedOpcode, &QueuePairCounters::unsupported_opcode},
    {Drop::kWrongPartitionKey, &QueuePairCounters::wrong_partition_key},
    {Drop::kWrongRkey, &QueuePairCounters::wrong_rkey},
    {Drop::kWrongSource, &QueuePairCounters::wrong_source},
};

int64_t UnixNanosOf(Clock::time_point time) {
  if (time == Clock::time_point()) return 0;
  return UnixNanos() - std::chrono::nanoseconds(Clock::now() - time).count();
}

class SoftQueuePair final : public QueuePair {
 public:
  SoftQueuePair(const UdpSocket& socket, Multiplexer& multiplexer, WorkerContext& worker,
                const LocalPort& port, Multiplexer::Member& member)
      : socket_(socket),
        multiplexer_(multiplexer),
        worker_(worker),
        port_(port),
        socket_drops_before_(SocketDrops()),
        member_(&member) {}

  ~SoftQueuePair() override {
    worker_.Run([&] { multiplexer_.Remove(*member_); });
  }

  Qpn qpn() const override { return member_->qpn; }
  LocalPort port() const override { return port_; }
  // It has no device to save a read.
  uint32_t inline_bytes() const override { return 0; }

  EngineCounters counters() const override {
    const QueuePairCounters& own = member_->transport.counters();
    EngineCounters result{.retransmitted_packets = own.retransmitted_packets.value(),
                          .offloaded_packets = own.offloaded_packets.value(),
                          .rnr_naks_sent = own.rnr_naks_sent.value(),
                          .rnr_naks_received = own.rnr_naks_received.value(),
                          .bytes_written = own.bytes_written.value(),
                          .bytes_read = own.bytes_read.value(),
                          .wrong_size = own.wrong_size.last(),
                          .last_packet_ns = UnixNanosOf(own.last_packet)};
    for (const auto& [reason, counter] : kDrops) {
      result.drops[reason] = (own.*counter).value();
      result.last_drops[reason] = (own.*counter).last();
    }
    result.last_drops[Drop::kTooLarge] = own.overflowed_slot.last();
    result.last_drops[Drop::kUnknownQpn] = multiplexer_.unknown_qpn().last();
    if (result.drops[Drop::kWrongSource] > 0) {
      result.wrong_source =
          std::bit_cast<Gid>(std::array{own.stray[0].load(), own.stray[1].load()});
    }
    if (const uint64_t psns = own.psn_mismatch; psns != 0) {
      result.psn_mismatch = {Psn::Truncate(psns >> 32), Psn::Truncate(psns)};
    }
    if (const Impairer* impairer = member_->transport.impairer()) {
      result.impaired = impairer->counts();
    }
    for (const auto& [reason, count] : SocketDrops()) {
      result.drops[reason] = count - socket_drops_before_.at(reason);
    }
    return result;
  }

  absl::Status AddTap(const std::shared_ptr<PacketTap>& tap) override {
    // The last one is freed here, and not by the worker.
    std::shared_ptr<PacketTap> other = tap;
    worker_.Run([&] {
      multiplexer_.SetTap(*member_, tap.get());
      tap_.swap(other);
    });
    return absl::OkStatus();
  }

  void RemoveTap(const PacketTap& tap) override {
    std::shared_ptr<PacketTap> removed;
    worker_.Run([&] {
      if (tap_.get() != &tap) return;
      multiplexer_.SetTap(*member_, nullptr);
      tap_.swap(removed);
    });
  }

  absl::Status CheckPath(const Address& remote, uint32_t mtu_bytes) const override {
    RDMAD_RETURN_IF_ERROR(CheckSameFamily(port_.gid, remote.gid));
    if (remote.gid.IsLinkLocal() && !port_.gid.IsLinkLocal()) {
      return absl::InvalidArgumentError(absl::StrFormat(
          "the remote GID %s is link-local, and %s is not; use addresses of the same scope",
          remote.gid.ToIpString(), port_.gid.ToIpString()));
    }
    const SocketAddress& local = socket_.address();
    RDMAD_ASSIGN_OR_RETURN(uint32_t route_mtu,
                           RouteMtu(local, {remote.gid, remote.udp_port, local.interface()}));
    RDMAD_ASSIGN_OR_RETURN(const uint32_t egress, EgressTo(remote.gid));
    RDMAD_ASSIGN_OR_RETURN(const auto own_port, InterfaceAt(egress));
    if (own_port) route_mtu = own_port->mtu_bytes;
    const uint32_t needed = port_.LargestPayload(mtu_bytes) + LinkOverheadBytes(port_.gid);
    if (needed > route_mtu) {
      return absl::FailedPreconditionError(absl::StrFormat(
          "MTU %d needs packets of %d bytes, but the route to %s carries %d; use a smaller MTU on "
          "both sides",
          mtu_bytes, needed, remote.gid.ToIpString(), route_mtu));
    }
    return absl::OkStatus();
  }

  bool FollowNetwork() override {
    if (!peer_) return true;
    if (const absl::StatusOr<uint32_t> egress = EgressTo(*peer_); egress.ok()) {
      worker_.Run([&] { transport().set_egress(*egress); });
    }
    return true;
  }

  bool HasAdvanced(Psn /*own*/, Psn /*peers*/) override {
    bool advanced = false;
    worker_.Run([&] { advanced = transport().has_advanced(); });
    return advanced;
  }

  absl::Status ToInit() override {
    return OnWorker([&] { return transport().ToInit(); });
  }

  absl::Status ToReadyToReceive(const Address& remote, uint32_t mtu_bytes) override {
    RDMAD_ASSIGN_OR_RETURN(const uint32_t egress, EgressTo(remote.gid));
    peer_ = remote.gid;
    return OnWorker([&] {
      transport().set_egress(egress);
      return transport().ToReadyToReceive(remote, mtu_bytes);
    });
  }

  absl::Status ToReadyToSend(Psn first_psn) override {
    return OnWorker([&] { return transport().ToReadyToSend(first_psn); });
  }

  absl::Status ToError() override {
    worker_.Run([&] { transport().ToError(); });
    return absl::OkStatus();
  }

  absl::Status ToReset() override {
    worker_.Run([&] {
      multiplexer_.SettleReply(*member_);
      transport().ToReset();
    });
    return absl::OkStatus();
  }

  absl::Status PostReceives(std::span<const ReceiveRequest> requests) override {
    return transport().PostReceives(requests);
  }

  absl::Status PostSends(std::span<const SendRequest> requests) override {
    RDMAD_RETURN_IF_ERROR(transport().PostSends(requests));
    multiplexer_.Schedule(*member_);
    return absl::OkStatus();
  }

  void ReportLosses(bool is_final, absl::FunctionRef<void(const Loss&)> tell) override {
    transport().ReportLosses(is_final, tell);
  }

 private:
  Transport& transport() { return member_->transport; }

  absl::StatusOr<uint32_t> EgressTo(const Gid& peer) const {
    if (socket_.address().is_loopback()) return 0;
    RDMAD_ASSIGN_OR_RETURN(const auto own, FindInterface(port_.gid, port_.zone));
    return own ? ChooseEgress(port_.gid, peer, *own) : 0;
  }

  template <typename Step>
  absl::Status OnWorker(Step step) {
    absl::Status status;
    worker_.Run([&] { status = step(); });
    return status;
  }

  // These cannot be laid at one queue pair's door, so each on the socket reports them all.
  DropCounts SocketDrops() const {
    return {{Drop::kMalformed, multiplexer_.malformed().value()},
            {Drop::kSendFailed, socket_.send_failures()},
            {Drop::kSocketOverflow, socket_.kernel_drops()},
            {Drop::kUnknownQpn, multiplexer_.unknown_qpn().value()}};
  }

  const UdpSocket& socket_;
  Multiplexer& multiplexer_;
  WorkerContext& worker_;
  const LocalPort port_;
  const DropCounts socket_drops_before_;
  Multiplexer::Member* const member_;
  std::optional<Gid> peer_;
  // The worker's.
  std::shared_ptr<PacketTap> tap_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<QueuePair>> CreateQueuePair(const UdpSocket& socket,
                                                           Multiplexer& multiplexer,
                                                           WorkerContext& worker,
                                                           const QueuePairConfig& config) {
  Multiplexer::Member* member = nullptr;
  worker.Run([&] { member = multiplexer.Add(config); });
  if (member == nullptr) {
    return AboutField(
        "options.qpn",
        absl::FailedPreconditionError(absl::StrFormat(
            "options.qpn is %d, which another endpoint on %s, UDP port %d, has; delete "
            "that one, or use another QPN, address or port",
            config.asked.qpn->value(), config.port.gid.ToIpString(), config.port.udp_port)));
  }
  return std::make_unique<SoftQueuePair>(socket, multiplexer, worker, config.port, *member);
}

}  // namespace rdmad::soft
