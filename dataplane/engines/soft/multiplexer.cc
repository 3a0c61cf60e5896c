#include "dataplane/engines/soft/multiplexer.h"

#include "absl/random/random.h"

namespace rdmad::soft {
namespace {

// The lowest QPNs are special to InfiniBand and to drivers, and the highest means multicast.
constexpr uint32_t kFirstQpn = 0x11;
constexpr uint32_t kLastQpn = Qpn::kMax - 1;

// Where numbering starts is random, so that packets meant for an earlier owner of the address are
// counted as unknown rather than taken for a new connection's.
uint32_t RandomQpn() { return absl::Uniform(absl::BitGen(), kFirstQpn, uint32_t{0x10000}); }

}  // namespace

Multiplexer::Member::Member(Qpn qpn, const QueuePairConfig& config, const SocketAddress& local,
                            Ring<Completion>& completions)
    : qpn(qpn),
      depth(config.receive_depth + config.send_depth),
      transport(config, local, completions) {}

Multiplexer::Multiplexer(UdpSocket& socket)
    : socket_(socket), inbox_(socket.inbox()), outbox_(socket.outbox()), last_qpn_(RandomQpn()) {}

uint32_t Multiplexer::NextFreeQpn() {
  do {
    last_qpn_ = last_qpn_ == kLastQpn ? kFirstQpn : last_qpn_ + 1;
  } while (members_.contains(last_qpn_));
  return last_qpn_;
}

Multiplexer::Member* Multiplexer::Add(const QueuePairConfig& config) {
  const Qpn qpn = config.asked.qpn ? *config.asked.qpn : Qpn::Truncate(NextFreeQpn());
  auto& member = members_[qpn.value()];
  if (member != nullptr) return nullptr;
  member = std::make_unique<Member>(qpn, config, socket_.address(), completions_);

  if (!config.asked.udp_checksum) outbox_.LeaveOutChecksums();
  total_depth_ += member->depth;
  // Completions of a queue pair that is gone may still be waiting.
  completions_.Reserve(total_depth_ + completions_.size());
  for (Ring<Member*>* list : {&replying_, &transmitting_, &timed_}) list->Reserve(members_.size());
  return member.get();
}

void Multiplexer::Remove(Member& member) {
  SettleReply(member);
  SetTap(member, nullptr);
  for (Ring<Member*>* list : {&replying_, &transmitting_, &timed_}) {
    list->RemoveIf([&](const Member* other) { return other == &member; });
  }
  total_depth_ -= member.depth;
  members_.erase(member.qpn.value());
}

void Multiplexer::Schedule(Member& member) {
  const Transport& transport = member.transport;
  if (transport.owes_reply(now_) && !std::exchange(member.replying, true)) replying_.Push(&member);
  if (transport.can_transmit() && !std::exchange(member.transmitting, true)) {
    transmitting_.Push(&member);
  }
  // A member that is about to reply is scheduled again when it has.
  if (!member.replying && transport.deadline() != Clock::time_point::max()) {
    if (!std::exchange(member.timed, true)) timed_.Push(&member);
    next_deadline_ = std::min(next_deadline_, transport.deadline());
  }
}

void Multiplexer::SettleReply(Member& member) {
  member.transport.QueueReplies(outbox_, now_ + Responder::kAckDelay);
  outbox_.Send();
}

void Multiplexer::SetTap(Member& member, PacketTap* tap) {
  if (PacketTap* const old = member.transport.tap()) {
    std::erase(taps_, old);
    old->Close();
  }
  member.transport.set_tap(tap);
  if (tap != nullptr) taps_.push_back(tap);
}

void Multiplexer::TapStray(const Inbox::Datagram& datagram) {
  for (PacketTap* tap : taps_) tap->Put(datagram.from, socket_.address(), false, datagram.bytes);
}

CompletionSource::Polled Multiplexer::Poll(std::span<Completion> out) {
  now_ = Clock::now();
  const bool received = inbox_.Receive();
  HandleDatagrams();
  if (next_deadline_ <= now_) HandleTimers();

  const size_t count = std::min(out.size(), completions_.size());
  for (Completion& completion : out.first(count)) completion = completions_.Pop();
  const bool will_send = !(replying_.empty() && transmitting_.empty()) && outbox_.empty();
  return {.count = count, .active = received || count > 0 || will_send};
}

void Multiplexer::HandleDatagrams() {
  Member* member = nullptr;
  // No more than one turn publishes, since Flush acknowledges them.
  for (; !inbox_.empty() && completions_.size() < kBatchSize; inbox_.Pop()) {
    const Inbox::Datagram datagram = inbox_.Peek();
    const std::optional<Packet> packet = Decode(datagram.bytes);
    if (!packet) {
      malformed_.Add();
      TapStray(datagram);
      continue;
    }
    if (member == nullptr || member->qpn != packet->destination) {
      const auto found = members_.find(packet->destination.value());
      if (found == members_.end()) {
        unknown_qpn_.AddSeen(packet->destination.value());
        TapStray(datagram);
        continue;
      }
      member = found->second.get();
    }
    if (!completions_.empty() && member->transport.should_wait(*packet)) return;
    if (HoldsSocket(*member, *packet)) return;
    member->transport.Handle(*packet, datagram, now_);
    Schedule(*member);
  }
}

bool Multiplexer::HoldsSocket(Member& member, const Packet& packet) {
  held_until_ = {};
  if (member.transport.has_receive()) {
    member.receive_wait.NoteTaken();
  } else if (member.transport.would_refuse_for_now(packet)) {
    held_until_ = member.receive_wait.NoteLack(now_, members_.size() > 1);
  }
  return now_ < held_until_;
}

void Multiplexer::HandleTimers() {
  next_deadline_ = Clock::time_point::max();
  for (size_t left = timed_.size(); left > 0; --left) {
    Member& member = *timed_.Pop();
    member.timed = false;
    member.transport.HandleTimers(now_);
    Schedule(member);
  }
}

void Multiplexer::Flush() {
  // Callbacks have run since Poll, and a timeout must not count their time.
  if (!transmitting_.empty()) now_ = Clock::now();
  // One batch a turn, so that sending cannot starve receiving. Requests go first, since someone may
  // be waiting for those, unless they took all of the last batch.
  if (replies_starved_) QueueReplies();
  QueueRequests();
  replies_starved_ = !replies_starved_ && !outbox_.can_queue();
  QueueReplies();
  outbox_.Send();
}

void Multiplexer::QueueReplies() {
  while (!replying_.empty() && outbox_.can_queue()) {
    Member& member = *replying_.Pop();
    member.replying = false;
    member.transport.QueueReplies(outbox_, now_);
    Schedule(member);
  }
}

void Multiplexer::QueueRequests() {
  while (!transmitting_.empty() && outbox_.can_queue()) {
    Member& member = *transmitting_.Pop();
    member.transmitting = false;
    member.transport.QueueRequests(outbox_, now_);
    Schedule(member);
  }
}

CompletionSource::Sleep Multiplexer::NextSleep() const {
  const bool blocked = !outbox_.empty();
  const bool ready =
      !completions_.empty() || (!blocked && !(replying_.empty() && transmitting_.empty()));
  const bool held = !inbox_.empty();
  const auto events = static_cast<int16_t>((held ? 0 : POLLIN) | (blocked ? POLLOUT : 0));
  const Clock::time_point until = held ? std::min(held_until_, next_deadline_) : next_deadline_;
  return {.descriptor = {.fd = socket_.fd(), .events = events}, .until = ready ? now_ : until};
}

}  // namespace rdmad::soft
