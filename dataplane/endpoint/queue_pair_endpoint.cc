#include "dataplane/endpoint/queue_pair_endpoint.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "base/range.h"
#include "base/status.h"
#include "dataplane/endpoint/state_machine.h"
#include "dataplane/endpoint/survival.h"
#include "dataplane/endpoint_checks.h"

namespace rdmad {
namespace {

// Owns an endpoint's parts, and hands each call to the one that it is for.
class QueuePairEndpoint final : public Endpoint {
 public:
  QueuePairEndpoint(DevicePool& devices, Allocator& allocator, EndpointConfig config,
                    FrameCallbacks callbacks)
      : allocator_(allocator),
        config_(std::move(config)),
        callbacks_(std::move(callbacks)),
        states_({config_, memory_, callbacks_, status_}, devices) {}

  absl::Status Start(const EndpointMemory::Sources& sources, StatusTracker::OnChange on_change) {
    RDMAD_ASSIGN_OR_RETURN(Placement placement, ChooseFirstPlacement(config_));
    const Adoption* const adoption = sources.adoption;
    if (adoption != nullptr) placement.reason = adoption->engine_reason;
    const uint64_t id = adoption != nullptr ? adoption->id : NextGeneration();
    const bool is_kept = allocator_.is_named() && sources.own_slots.empty();
    status_.Change([&](EndpointStatus& status) {
      status.id = id;
      status.config = config_;
      status.is_kept = is_kept;
    });
    const auto resume = [this] { states_.connected_device().ResumeReceiving(); };
    RDMAD_ASSIGN_OR_RETURN(memory_, EndpointMemory::Create(sources, config_, placement, id,
                                                           {callbacks_.wake_readers, resume}));
    states_.set_kept(adoption != nullptr);
    if (is_kept) {
      const state::Path cursors = state::FileOf(*allocator_.folder(), id, state::kCursors);
      cursors_file_.emplace(cursors).set_kept(adoption != nullptr);
      RDMAD_RETURN_IF_ERROR(memory_.readers->KeepIn(cursors));
    }
    RDMAD_RETURN_IF_ERROR(states_.Start(placement, adoption != nullptr && adoption->is_stopped));
    if (adoption != nullptr) {
      OwnFiles(memory_);
      cursors_file_->set_kept(false);
      states_.set_kept(false);
    }
    // Only now, so that nobody hears of an endpoint that never came to be.
    status_.ReportTo([this, on_change = std::move(on_change)](const EndpointStatus& status) {
      states_.TellReaders(status);
      if (on_change) on_change(status);
    });
    return absl::OkStatus();
  }

  EndpointStatus status() const override { return status_.status(); }
  EndpointStats stats() const override {
    ReaderLedger::Counts counts = memory_.readers->Count();
    EndpointStats stats{.frame_count = counts.frames,
                        .unread_count = counts.unread,
                        .readers = std::move(counts.readers)};
    states_.device()->AddCounts(stats);
    return stats;
  }

  const std::shared_ptr<ReaderLedger>& readers() const override { return memory_.readers; }
  void DeclareReader(const std::string& name, bool is_group) override {
    readers()->Declare(name, is_group);
  }
  absl::StatusOr<ReaderStats> DeleteReader(const std::string& name, bool force) override {
    return memory_.readers->Delete(name, force);
  }

  std::span<std::byte> region() const override {
    return memory_.region != nullptr ? memory_.region->bytes() : std::span<std::byte>();
  }
  absl::StatusOr<LocalRange> RegionRange(uint64_t offset, uint64_t length) override {
    if (memory_.region == nullptr) {
      return absl::FailedPreconditionError(
          "a local offset is into the endpoint's region, and it has none; create it with one");
    }
    const std::span<std::byte> bytes = region();
    if (!RangeFits(offset, length, bytes.size())) {
      return absl::InvalidArgumentError(
          absl::StrFormat("%d bytes at local offset %d go past the end of the region of %d bytes; "
                          "give a range within it",
                          length, offset, bytes.size()));
    }
    return states_.SettledDevice()->RangeOf(bytes.subspan(offset, length));
  }

  bool can_move() const override { return states_.can_move(); }
  absl::Status Move(const Gid& address, std::string_view reason,
                    std::optional<Generation> generation) override {
    return states_.Move({address, std::string(reason)}, generation);
  }
  absl::Status MoveTowards(std::span<const Gid> peers,
                           std::optional<Generation> generation) override {
    if (!can_move()) return absl::OkStatus();
    RDMAD_ASSIGN_OR_RETURN(const AddressChoice choice, AddressChoice::OfHost(config_));
    const std::optional<AddressChoice::Chosen> chosen = choice.Towards(peers);
    return chosen ? states_.Move(*chosen, generation) : absl::OkStatus();
  }

  absl::Status CheckRemote(const Address& remote) override { return states_.CheckRemote(remote); }
  absl::Status Connect(const Address& remote, bool replace, std::optional<Generation> generation,
                       std::optional<Psn> own_psn) override {
    return states_.Connect(remote, replace, generation, own_psn);
  }
  absl::Status Fail(const absl::Status& cause, std::optional<Generation> generation) override {
    return states_.Fail(cause, generation);
  }
  absl::Status Reset(std::optional<Generation> generation) override {
    return states_.Reset(generation);
  }
  absl::Status Stop(std::optional<Generation> generation) override {
    return states_.Stop(generation);
  }
  absl::Status Delete(std::optional<Generation> generation) override {
    return states_.Delete(generation);
  }
  absl::Status DeleteUnlessPending(std::optional<Generation> generation) override {
    return states_.DeleteUnlessPending(generation);
  }

  absl::Status Checkpoint(bool anew) override { return memory_.readers->Checkpoint(anew); }
  void Suspend() override { states_.Suspend(); }
  absl::StatusOr<bool> Keep() override {
    const std::vector<ReaderStats> readers = memory_.readers->Count().readers;
    if (!cursors_file_ ||
        std::ranges::count(readers, ReaderKind::kNamed, &ReaderStats::kind) == 0) {
      return false;
    }
    states_.Suspend();
    states_.set_kept(true);
    cursors_file_->set_kept(true);
    RDMAD_RETURN_IF_ERROR(KeepFiles(allocator_, memory_));
    return true;
  }

  absl::StatusOr<std::unique_ptr<SendBuffer>> AllocateSendBuffer(size_t bytes) override {
    RDMAD_ASSIGN_OR_RETURN(Quota::Share charge, allocator_.Charge(bytes));
    RDMAD_ASSIGN_OR_RETURN(Mapping memory, Mapping::Anonymous(std::max<size_t>(bytes, 1)));
    memory.Carry(std::move(charge));
    return states_.SettledDevice()->MakeSendBuffer(std::move(memory));
  }

  absl::StatusOr<std::unique_ptr<SendBuffer>> RegisterSendBuffer(
      std::span<std::byte> memory) override {
    if (memory.empty()) return absl::InvalidArgumentError("there is no memory to register");
    return states_.SettledDevice()->MakeSendBuffer(Mapping::Borrowed(memory));
  }

  absl::Status Send(std::span<const Message> messages, SendDone done,
                    std::optional<Generation> generation) override {
    if (messages.empty()) return absl::InvalidArgumentError("there are no messages to send");
    if (!done) {
      return absl::InvalidArgumentError(
          "there is no callback; give one, which tells when the messages may be reused");
    }
    // Posting under the lock keeps the send from slipping past a reset into the next generation.
    return status_.Inspect([&](const EndpointStatus& status) -> absl::Status {
      RDMAD_RETURN_IF_ERROR(CheckCurrent(status, generation));
      RDMAD_RETURN_IF_ERROR(CheckCanStart(status, messages));
      states_.connected_device().Send(messages, std::move(done));
      return absl::OkStatus();
    });
  }

  absl::StatusOr<Quota::Share> Charge(uint64_t bytes) override { return allocator_.Charge(bytes); }

  absl::StatusOr<std::shared_ptr<PacketTap>> AddTap() override {
    RDMAD_ASSIGN_OR_RETURN(Quota::Share charge, allocator_.Charge(PacketTap::kBytes));
    auto tap = std::make_shared<PacketTap>(std::move(charge));
    RDMAD_RETURN_IF_ERROR(states_.device()->AddTap(tap));
    return tap;
  }
  void RemoveTap(const PacketTap& tap) override { states_.device()->RemoveTap(tap); }

 private:
  Allocator& allocator_;
  const EndpointConfig config_;
  const FrameCallbacks callbacks_;
  StatusTracker status_;
  std::optional<SharedFile> cursors_file_;
  EndpointMemory memory_;
  // Last, so that the device lets go of the memory before that is freed.
  StateMachine states_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Endpoint>> CreateQueuePairEndpoint(
    DevicePool& devices, const EndpointMemory::Sources& sources, const EndpointConfig& config,
    EndpointCallbacks callbacks) {
  // How many slots fit in the caller's memory shows only later.
  EndpointConfig widest = config;
  if (!sources.own_slots.empty() && !config.slot_count) widest.slot_count = config.kMaxSlotCount;
  RDMAD_RETURN_IF_ERROR(CheckConfig(widest));
  auto endpoint = std::make_unique<QueuePairEndpoint>(devices, sources.allocator, config,
                                                      std::move(callbacks.frames));
  RDMAD_RETURN_IF_ERROR(endpoint->Start(sources, std::move(callbacks.on_change)));
  return endpoint;
}

}  // namespace rdmad
