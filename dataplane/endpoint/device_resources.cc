#include "dataplane/endpoint/device_resources.h"

#include "absl/random/random.h"
#include "base/status.h"
#include "dataplane/engines/gone_queue_pair.h"
#include "dataplane/engines/timer_codes.h"
#include "dataplane/settings/images.h"

namespace rdmad {
namespace {

// How long a drain may go without a completion. A working device flushes in microseconds, and one
// that has failed may never.
constexpr std::chrono::milliseconds kDrainPatience{500};
constexpr std::chrono::milliseconds kLastPollPatience{2};
// So that a port's endpoints share one reading in each round.
constexpr std::chrono::milliseconds kTallyLife{250};

}  // namespace

absl::StatusOr<std::shared_ptr<DeviceResources>> DeviceResources::Create(
    const Owner& owner, DevicePool& devices, Placement placement,
    std::shared_ptr<DevicePool::Watcher> watcher) {
  RDMAD_ASSIGN_OR_RETURN(auto lease,
                         devices.Acquire(placement, owner.config.worker, std::move(watcher)));
  std::shared_ptr<DeviceResources> self(
      new DeviceResources(owner, std::move(placement), std::move(lease)));
  RDMAD_RETURN_IF_ERROR(self->RegisterMemory());
  RDMAD_RETURN_IF_ERROR(self->AddHelpers(devices));
  RDMAD_RETURN_IF_ERROR(self->CreateQueues());
  return self;
}

absl::Status DeviceResources::RegisterMemory() {
  const EndpointConfig& config = owner_.config;
  const bool has_region = owner_.memory.region != nullptr;
  Device& device = lease_->device();
  if (config.on_demand_paging) {
    RDMAD_RETURN_IF_ERROR(device.CheckOnDemandPaging(config.transport, has_region));
  }
  if (has_region) {
    RDMAD_RETURN_IF_ERROR(BindRegion());
  } else {
    RDMAD_ASSIGN_OR_RETURN(domain_, device.CreateDomain());
  }
  const bool has_buffers = owner_.memory.plan != nullptr && !placement_.has_image_sockets;
  RDMAD_ASSIGN_OR_RETURN(
      slots_registration_,
      domain().Register(
          has_buffers ? owner_.memory.packet_memory.bytes() : owner_.memory.log().slots(),
          {.on_demand = config.on_demand_paging, .relaxed_ordering = true}));
  return absl::OkStatus();
}

absl::Status DeviceResources::BindRegion() {
  const EndpointConfig& config = owner_.config;
  Region& region = *owner_.memory.region;
  const LocalPort& port = placement_.port;
  if (region.config().remote_read && config.transport == TransportType::kReliable &&
      port.max_message_bytes < port.mtu_bytes) {
    return InvalidField(
        "options.packet_bytes",
        "a READ is answered in packets of a whole MTU, which options.packet_bytes has raised past "
        "what the link carries; leave out that or region.remote_read");
  }
  // The soft engine has no device name, so all its endpoints share one binding.
  RDMAD_ASSIGN_OR_RETURN(binding_,
                         region.Bind(port.device, lease_->device(),
                                     {.on_demand = config.on_demand_paging, .rkey = config.rkey}));
  return absl::OkStatus();
}

absl::Status DeviceResources::AddHelpers(DevicePool& devices) {
  if (!placement_.has_image_sockets) return absl::OkStatus();
  const uint32_t wanted = owner_.config.image->workers;
  const size_t count = devices.workers().size();
  if (wanted > count) {
    return InvalidField(
        "image.workers",
        absl::StrFormat("image.workers is %d, and the daemon has %d; --cpus makes one per CPU",
                        wanted, count));
  }
  for (uint32_t i = 1; i < wanted; ++i) {
    RDMAD_ASSIGN_OR_RETURN(helpers_.emplace_back(),
                           devices.Acquire(placement_, (worker_index() + i) % count,
                                           std::make_shared<DevicePool::Watcher>()));
  }
  return absl::OkStatus();
}

absl::Status DeviceResources::CreateQueues() {
  const EndpointMemory& memory = owner_.memory;
  framer_ = std::make_unique<Framer>(memory.log(), memory.format, placement_.engine,
                                     owner_.config.transport);
  // Sockets need the assembler when they are made, and pick the ports that datagrams are told by.
  if (placement_.has_image_sockets) receives_ = MakeImageQueue();
  RDMAD_ASSIGN_OR_RETURN(queue_pair_,
                         lease_->source().CreateQueuePair(domain(), ConfigureQueuePair()));
  if (owner_.config.captures_udp()) placement_.port = queue_pair_->port();
  frames_before_ = memory.log().end();
  if (memory.plan == nullptr) {
    receives_ = MakeReceiveQueue();
  } else {
    if (receives_ == nullptr) receives_ = MakeImageQueue();
    WatchForUnseenLoss(/*has_counter=*/true);
  }
  queues_ = std::make_unique<EndpointQueues>(
      worker_, *queue_pair_, owner_.config, *receives_,
      std::bind_front(&StatusTracker::RecordFailure, &owner_.status),
      std::bind_front(&ReaderLedger::TryNameBlocker, memory.readers.get()));
  return absl::OkStatus();
}

std::unique_ptr<ReceiveQueue> DeviceResources::MakeReceiveQueue() {
  const EndpointMemory& memory = owner_.memory;
  const bool is_device = placement_.engine == Engine::kVerbs;
  auto receives =
      std::make_unique<ReceiveQueue>(memory.log(), *framer_, slots_registration_->lkey(),
                                     memory.slots.receive_depth, owner_.callbacks);
  if (owner_.config.captures_udp()) {
    datagrams_ = std::make_unique<DatagramFramer>(memory.log(), memory.slots.bytes, memory.format,
                                                  placement_.port.destinations, is_device);
    receives->TakeDatagrams(*datagrams_);
    datagrams_->Recall(memory.recalled.counters);
  } else if (memory.recalled.counters.contains(0)) {
    framer_->Recall(memory.recalled.counters.at(0), memory.recalled.peer);
  }
  if (memory.region != nullptr && memory.region->config().remote_write && quirks().hides_writes) {
    receives->MarkSlots(absl::Uniform<uint64_t>(absl::BitGen()));
  }
  if (is_device && owner_.config.transport != TransportType::kReliable &&
      !receives->has_counter()) {
    receives->SuspectWhenDry();
  }
  WatchForUnseenLoss(receives->has_counter());
  return receives;
}

std::unique_ptr<ImageQueue> DeviceResources::MakeImageQueue() {
  const EndpointMemory& memory = owner_.memory;
  ImageQueue::Buffers buffers{.bytes = memory.packet_buffer_bytes,
                              .lkey = slots_registration_->lkey()};
  std::span<const Destination> to_unwrap;
  if (!placement_.has_image_sockets) {
    buffers.memory = memory.packet_memory.bytes();
    to_unwrap = placement_.port.destinations;
  }
  auto queue = std::make_unique<ImageQueue>(
      memory.log(), *memory.plan, WindowOf(owner_.config, *memory.plan, memory.slots.count),
      owner_.config.transport, buffers, to_unwrap, owner_.callbacks);
  if (memory.recalled.counters.contains(0))
    queue->assembler().Recall(memory.recalled.counters.at(0));
  images_ = queue.get();
  return queue;
}

ImageIntake DeviceResources::MakeIntake() {
  const images::Plan& plan = *owner_.memory.plan;
  const size_t destinations = owner_.config.destinations.size();
  const uint64_t window = WindowOf(owner_.config, plan, owner_.memory.slots.count);
  ImageIntake intake{
      .assembler = &images_->assembler(),
      .payload_offset = plan.payload_offset,
      .packets_in_a_turn = static_cast<uint32_t>(
          destinations == 1 ? UINT32_MAX : window * plan.expected_count / destinations / 4),
      .after_packets = [this] { queues_->FinishBatch(); },
      .relay_memory = owner_.memory.packet_memory.bytes()};
  for (const auto& helper : helpers_) intake.helpers.push_back(&helper->source());
  return intake;
}

void DeviceResources::WatchForUnseenLoss(bool has_counter) {
  const bool is_reliable = owner_.config.transport == TransportType::kReliable;
  const bool loses_unseen = !is_reliable && !has_counter;
  if (placement_.engine == Engine::kVerbs && (is_reliable || loses_unseen)) {
    port_signs_.emplace();
    if (owner_.config.captures_udp()) port_signs_->Begin(Tally({}), frames_before_);
    lease_->WatchPort();
  }
  if (loses_unseen) {
    link_signs_.emplace();
    LookAtLinks();
  }
}

Marking DeviceResources::marking() const {
  const EndpointConfig& config = owner_.config;
  const Marking asked{.traffic_class = static_cast<uint8_t>(config.traffic_class),
                      .hop_limit = static_cast<uint8_t>(config.hop_limit),
                      .partition_key = static_cast<uint16_t>(config.partition_key),
                      .service_level = static_cast<uint8_t>(config.service_level)};
  return asked.Along(RouteTerms{
      .partition_key = placement_.port.partition_key.value_or(Marking::kDefaultPartitionKey)});
}

QueuePairConfig DeviceResources::ConfigureQueuePair() {
  const EndpointConfig& config = owner_.config;
  const EndpointMemory& memory = owner_.memory;
  QueuePairConfig wanted{
      .port = placement_.port,
      .transport = config.transport,
      .receive_depth = memory.slots.receive_depth,
      .send_depth = config.send_depth,
      .inline_bytes = config.inline_bytes,
      .retries = {.rnr_timer_code = RnrTimerCode(config.rnr_timer),
                  .ack_timeout_code = AckTimeoutCode(config.ack_timeout),
                  .retry_count = static_cast<uint8_t>(config.retry_count),
                  .rnr_retry_count = static_cast<uint8_t>(config.rnr_retry_count)},
      .marking = marking(),
      .timed = config.device_clock && has_clock(),
      .asked = config,
      .on_failure =
          [&status = owner_.status](absl::Status error) {
            status.RecordFailure(std::move(error), true).IgnoreError();
          },
      .on_loss = [this] { queues_->ExpectLoss(); }};
  if (placement_.has_image_sockets) wanted.intake = MakeIntake();
  if (memory.region == nullptr) return wanted;
  const RegionConfig& region = memory.region->config();
  wanted.window = {.bytes = memory.region->bytes(),
                   .iova = region.iova.value_or(0),
                   .rkey = rkey(),
                   .writable = region.remote_write,
                   .readable = region.remote_read,
                   .page_bytes = memory.log().pages().bytes,
                   .page_bits = memory.format.page_bits,
                   .observer = &framer_->page_guard()};
  return wanted;
}

void DeviceResources::AddCounts(EndpointStats& stats) const {
  const std::shared_lock lock(device_mutex_);
  stats.byte_count = receives_->byte_count();
  stats.last_frame_ns = receives_->last_frame_ns();
  stats.sent_count = queues_->sends().message_count();
  stats.sent_byte_count = queues_->sends().byte_count();
  stats.read_byte_count = queues_->sends().read_byte_count();
  stats.framing = framer_->counts();
  stats.engine = queue_pair_->counters();
  stats.told_losses = owner_.memory.log().announcer().told_losses();
  if (port_signs_ && owner_.config.transport == TransportType::kReliable) {
    stats.port_duplicates_before = port_signs_->duplicates_before(stats.frame_count);
  }
  if (datagrams_ != nullptr) {
    DatagramFramer::Counts datagrams = datagrams_->counts();
    stats.engine.drops.merge(datagrams.drops);
    stats.framing.counter = datagrams.counter;
    stats.destination_frames = std::move(datagrams.frames);
    stats.longest_too_large = datagrams.longest_too_large;
  }
  if (images_ != nullptr) images_->AddCounts(owner_.config.destinations.size(), stats);
  stats.engine.drops[Drop::kTooLarge] += queues_->oversized_messages();
  if (stats.framing.reused_pages)
    stats.engine.drops[Drop::kUnknownPage] = stats.framing.unknown_pages;
}

absl::StatusOr<LocalRange> DeviceResources::RangeOf(std::span<std::byte> bytes) const {
  const std::shared_lock lock(device_mutex_);
  RDMAD_RETURN_IF_ERROR(removal_);
  return binding_->registration->RangeOf(bytes);
}

absl::StatusOr<std::unique_ptr<SendBuffer>> DeviceResources::MakeSendBuffer(Mapping memory) {
  const std::shared_lock lock(device_mutex_);
  RDMAD_RETURN_IF_ERROR(removal_);
  RDMAD_ASSIGN_OR_RETURN(auto registration, domain().Register(memory.bytes(), {}));
  return std::make_unique<RegisteredBuffer>(std::move(memory), std::move(registration),
                                            send_registrations_);
}

absl::Status DeviceResources::AddTap(const std::shared_ptr<PacketTap>& tap) const {
  const std::shared_lock lock(device_mutex_);
  return queue_pair_->AddTap(tap);
}

void DeviceResources::RemoveTap(const PacketTap& tap) const {
  const std::shared_lock lock(device_mutex_);
  queue_pair_->RemoveTap(tap);
}

void DeviceResources::Send(std::span<const Message> messages, SendDone done) {
  worker_.Post([this, messages, done = std::move(done)]() mutable {
    queues_->Send(messages, std::move(done));
  });
}

void DeviceResources::ResumeReceiving() {
  worker_.Post([this] { queues_->Resume(); });
}

void DeviceResources::Announce(EventKind kind, const absl::Status& why) {
  worker_.Post([this, kind, text = std::string(why.message())] {
    Announcer& announcer = owner_.memory.log().announcer();
    if (kind != EventKind::kReset) receives_->AnnouncePeer();
    if (kind == EventKind::kReset) announcer.Reset(receives_->next_sequence());
    if (kind == EventKind::kFailed) announcer.Failed(receives_->next_sequence(), text);
    receives_->Publish(true);
  });
}

absl::Status DeviceResources::Start() {
  if (slots_registration_ == nullptr) {
    return absl::FailedPreconditionError(
        "the endpoint lost its registration in a move; delete it, and create it again");
  }
  RDMAD_RETURN_IF_ERROR(queue_pair_->ToInit());
  absl::Status started;
  worker_.Run([&] { started = queues_->Start(); });
  return started;
}

void DeviceResources::ExpectPeer(const Gid& peer) {
  // What the port has dropped so far was not this peer's.
  frames_before_ = owner_.memory.log().end();
  if (port_signs_) port_signs_->Begin(Tally({}), frames_before_);
  if (link_signs_) LookAtLinks();
  worker_.Run([&] {
    receives_->ExpectPeer(peer);
    queues_->Resume();
  });
}

PortTally DeviceResources::Tally(Clock::duration age) const {
  return lease_->device().Tally(placement_.port.port_number, age);
}

void DeviceResources::LookAtPort() {
  if (!port_signs_) return;
  const PortSigns::Seen seen = port_signs_->Look(Tally(kTallyLife), owner_.memory.log().end());
  if (owner_.config.transport != TransportType::kReliable) {
    if (seen.drops) Tell(&Announcer::PortDropped);
  } else if (seen.restart) {
    Tell(&Announcer::PortSawDuplicates);
  }
}

bool DeviceResources::FollowNetwork() {
  if (link_signs_ && placement_.engine == Engine::kVerbs) {
    const uint64_t breaks = queue_pair_->counters().port_breaks;
    if (std::exchange(port_breaks_, breaks) < breaks && owner_.memory.log().end() > frames_before_)
      Tell(&Announcer::LinkWasDown);
  }
  const uint64_t changes = lease_->network_changes();
  if (std::exchange(network_changes_, changes) == changes) return true;
  if (!queue_pair_->FollowNetwork()) {
    // The interface is looked at again after the reset.
    network_changes_ = changes - 1;
    return false;
  }
  if (link_signs_ && LookAtLinks() && owner_.memory.log().end() > frames_before_) {
    Tell(&Announcer::LinkWasDown);
  }
  return true;
}

bool DeviceResources::LookAtLinks() {
  const std::vector<std::string> joined_on = queue_pair_->counters().joined_on;
  std::set<std::string> interfaces(joined_on.begin(), joined_on.end());
  interfaces.insert(placement_.port.interface);
  return link_signs_->Look(interfaces);
}

void DeviceResources::Tell(void (Announcer::*news)(uint64_t)) {
  worker_.Run([&] {
    (owner_.memory.log().announcer().*news)(receives_->next_sequence());
    receives_->Publish(true);
  });
}

void DeviceResources::Drain(absl::Status cause) {
  std::future<void> drained;
  worker_.Run([&] { drained = queues_->BeginDrain(std::move(cause)); });
  // A device that refuses this flushes nothing, but may have completions waiting.
  const auto patience = queue_pair_->ToError().ok() ? kDrainPatience : kLastPollPatience;
  uint64_t outstanding = UINT64_MAX;
  while (drained.wait_for(patience) == std::future_status::timeout) {
    const uint64_t before = outstanding;
    worker_.Run([&] { outstanding = queues_->outstanding(); });
    if (outstanding == before) break;
  }
  worker_.Run([&] { queues_->Stop(); });
}

void DeviceResources::Release(const absl::Status& why) {
  std::unique_ptr<QueuePair> queue_pair = std::make_unique<GoneQueuePair>(*queue_pair_, why);
  {
    const std::lock_guard exclusive(device_mutex_);
    removal_ = why;
    queue_pair_.swap(queue_pair);
  }
  queue_pair.reset();
  send_registrations_.Clear();
  slots_registration_.reset();
  domain_.reset();
  binding_.reset();
  lease_.reset();
}

}  // namespace rdmad
