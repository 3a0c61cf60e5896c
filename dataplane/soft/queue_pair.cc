#include "dataplane/soft/queue_pair.h"

#include "absl/strings/str_format.h"
#include "dataplane/base/status.h"

namespace rdmad::soft {
namespace {

class SoftQueuePair final : public QueuePair {
 public:
  SoftQueuePair(const UdpSocket& socket, Multiplexer& multiplexer, WorkerContext& worker,
                const QueuePairConfig& config)
      : socket_(socket),
        multiplexer_(multiplexer),
        worker_(worker),
        port_(config.port),
        socket_drops_before_(SocketDrops()) {
    worker_.Run([&] { member_ = &multiplexer_.Add(config); });
  }

  ~SoftQueuePair() override {
    worker_.Run([&] { multiplexer_.Remove(*member_); });
  }

  Qpn qpn() const override { return member_->qpn; }
  LocalPort port() const override { return port_; }

  EngineCounters counters() const override {
    const QueuePairCounters& own = member_->transport.counters();
    EngineCounters result{.drops = {{"bad_icrc", own.bad_icrc.value()},
                                    {"duplicate", own.duplicate.value()},
                                    {"invalid_request", own.invalid_request.value()},
                                    {"no_receive_posted", own.no_receive_posted.value()},
                                    {"not_connected", own.not_connected.value()},
                                    {"out_of_sequence", own.out_of_sequence.value()},
                                    {"unexpected_response", own.unexpected_response.value()},
                                    {"unsupported_opcode", own.unsupported_opcode.value()},
                                    {"wrong_partition_key", own.wrong_partition_key.value()},
                                    {"wrong_source", own.wrong_source.value()}},
                          .retransmitted_packets = own.retransmitted_packets.value(),
                          .rnr_naks_sent = own.rnr_naks_sent.value(),
                          .rnr_naks_received = own.rnr_naks_received.value()};
    for (const auto& [reason, count] : SocketDrops()) {
      result.drops[reason] = count - socket_drops_before_.at(reason);
    }
    return result;
  }

  absl::Status CheckPath(const Address& remote, uint32_t mtu_bytes) const override {
    if (!remote.gid.IsIpv4()) {
      return absl::InvalidArgumentError(
          absl::StrFormat("the remote GID is %s, but the soft engine speaks IPv4 only; give the "
                          "peer's IPv4 address",
                          remote.gid.ToString()));
    }
    RDMAD_ASSIGN_OR_RETURN(const uint32_t route_mtu,
                           RouteMtu(port_.gid, SocketAddress(remote.gid, remote.udp_port)));
    if (mtu_bytes + kLinkOverheadBytes > route_mtu) {
      return absl::FailedPreconditionError(absl::StrFormat(
          "MTU %d needs packets of %d bytes, but the route to %s carries %d; use a smaller MTU on "
          "both sides",
          mtu_bytes, mtu_bytes + kLinkOverheadBytes, remote.gid.ToIpString(), route_mtu));
    }
    return absl::OkStatus();
  }

  absl::Status ToInit() override {
    return OnWorker([&] { return transport().ToInit(); });
  }

  absl::Status ToReadyToReceive(const Address& remote, uint32_t mtu_bytes) override {
    return OnWorker([&] { return transport().ToReadyToReceive(remote, mtu_bytes); });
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

 private:
  Transport& transport() { return member_->transport; }

  template <typename Step>
  absl::Status OnWorker(Step step) {
    absl::Status status;
    worker_.Run([&] { status = step(); });
    return status;
  }

  // These cannot be laid at one queue pair's door, so each on the socket reports them all.
  std::map<std::string, uint64_t> SocketDrops() const {
    return {{"malformed", multiplexer_.malformed()},
            {"send_failed", socket_.send_failures()},
            {"socket_overflow", socket_.kernel_drops()},
            {"unknown_qpn", multiplexer_.unknown_qpn()}};
  }

  const UdpSocket& socket_;
  Multiplexer& multiplexer_;
  WorkerContext& worker_;
  const LocalPort port_;
  const std::map<std::string, uint64_t> socket_drops_before_;
  Multiplexer::Member* member_ = nullptr;
};

}  // namespace

std::unique_ptr<QueuePair> CreateQueuePair(const UdpSocket& socket, Multiplexer& multiplexer,
                                           WorkerContext& worker, const QueuePairConfig& config) {
  return std::make_unique<SoftQueuePair>(socket, multiplexer, worker, config);
}

}  // namespace rdmad::soft
