#pragma once

#include "base/ring.h"
#include "dataplane/framing/unwrapper.h"
#include "dataplane/images/assembler.h"
#include "dataplane/worker/receiver.h"
#include "dataplane/worker/slot_order.h"

namespace rdmad {

// Feeds an assembler, and gives it the slots. Receives go into buffers of their own, each of which
// is posted again once its packet is in place. For the worker alone, but for AddCounts.
class ImageQueue final : public Receiver, private images::Outlet {
 public:
  struct Buffers {
    // Empty where the engine feeds the assembler itself.
    std::span<std::byte> memory;
    uint32_t bytes = 0;
    uint32_t lkey = 0;
  };

  // With `destinations`, a buffer has a whole Ethernet frame from a device.
  ImageQueue(FrameLog& log, const images::Plan& plan, uint32_t window, TransportType transport,
             const Buffers& buffers, std::span<const Destination> destinations,
             FrameCallbacks callbacks);

  images::Assembler& assembler() { return assembler_; }
  void AddCounts(size_t destination_count, EndpointStats& stats) const;

  std::span<const Completion> Complete(std::span<const Completion> completions,
                                       int64_t time_ns) override;
  void CompleteWithoutFrame() override { --outstanding_; }
  void NoteLoss(const Loss& loss) override;
  absl::Status Refill(QueuePair& queue_pair, WorkTag tag) override;
  bool is_short() const override { return is_short_; }
  uint64_t outstanding() const override { return outstanding_; }
  uint32_t receive_bytes() const override { return buffers_.bytes; }
  void Tick() override;
  bool needs_ticks() const override { return assembler_.needs_ticks(); }
  void Finish() override;
  void Restart() override;

 private:
  std::byte* TakeSlot() override;
  void GiveBack(std::byte* slot) override;
  uint64_t Publish(const images::Canvas& image, Integrity integrity) override;
  const std::byte* BytesOf(uint64_t sequence) override;
  void TellDropped(Drop why, uint64_t images) override;
  void TellMissing(uint64_t images) override;
  void TellRestart() override;

  std::span<std::byte> BufferAt(uint32_t index) const {
    return buffers_.memory.subspan(size_t{index} * buffer_stride_, buffers_.bytes);
  }
  // Returns false if it must wait for a slot.
  bool Assemble(const Completion& completion);
  void AssembleWaiting();
  uint64_t ClaimReceives();
  void MoveSlot(const std::byte* slot, uint64_t sequence);

  const images::Plan& plan_;
  const Buffers buffers_;
  const size_t buffer_stride_;
  const bool can_wait_;
  std::optional<Unwrapper> unwrapper_;
  // The slots of open images stand at the places that follow the last frame's.
  SlotOrder order_;
  uint32_t open_slots_ = 0;
  images::Assembler assembler_;

  std::vector<uint32_t> unposted_;
  uint64_t outstanding_ = 0;
  bool is_short_ = false;
  // On RC, packets that have needed more slots than were claimed for them.
  Ring<Completion> waiting_;
};

}  // namespace rdmad
