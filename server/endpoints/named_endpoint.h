#pragma once

#include <functional>
#include <memory>
#include <shared_mutex>
#include <span>
#include <string>

#include "dataplane/endpoint.h"
#include "rdmad/v1/control.pb.h"
#include "rdmad/v1/data.pb.h"
#include "rdmad/v1/endpoint.pb.h"
#include "server/endpoints/connection_control.h"
#include "server/endpoints/send_staging.h"
#include "server/endpoints/settings_file.h"
#include "server/messages/requests.h"
#include "server/runtime/limits.h"
#include "server/runtime/stream_pump.h"
#include "server/runtime/task_pool.h"

namespace rdmad {

absl::Status TooManyReaders(uint32_t limit);

// An endpoint as calls share it. They may hold this past a delete, but the queue pair, port and
// memory are freed by the delete itself; later calls get NOT_FOUND. Thread-safe.
class NamedEndpoint : public std::enable_shared_from_this<NamedEndpoint> {
 public:
  NamedEndpoint(std::string name, EndpointConfig requested, std::unique_ptr<Endpoint> endpoint,
                std::shared_ptr<StreamPump::Signal> reader_news,
                ConnectionControl::OnReport on_link, uint32_t most_readers = Limits().readers);

  const std::string& name() const { return name_; }
  const EndpointConfig& requested() const { return requested_; }
  // Raised when its readers may have something to read.
  const std::shared_ptr<StreamPump::Signal>& reader_news() const { return reader_news_; }
  // Raised when it is deleted.
  const std::shared_ptr<StreamPump::Signal>& deletion() const { return deletion_; }
  ConnectionControl& connection() { return connection_; }

  // Runs `action` on the endpoint, if that still exists at `generation`. Errors get its name.
  absl::Status With(std::optional<Generation> generation,
                    const std::function<absl::Status(Endpoint&)>& action);

  // The same for an `attach` that makes the reader `name`, unless that would be one too many.
  absl::Status WithRoomForReader(const std::string& name, std::optional<Generation> generation,
                                 const std::function<absl::Status(Endpoint&)>& attach);

  absl::StatusOr<v1::Endpoint> Describe(std::optional<Generation> generation = {});

  // With the bytes of a READ that names no place in the region.
  using TransferDone = std::function<void(const SendOutcome&, std::string read)>;
  // Queues one WRITE or READ, or any number of SENDs, and returns the generation that they are in.
  // If that is OK, `done` will be called once, on `pool`.
  absl::StatusOr<Generation> Start(std::span<const Transfer> transfers,
                                   std::optional<Generation> generation, TaskPool& pool,
                                   const TransferDone& done);
  // Counts a stream of sends in or out: while there is one, more buffers are kept.
  void CountSendStream(int change);

  // These three end its link.
  absl::Status ConnectTo(const Address& remote, bool replace, std::optional<Generation> generation);
  absl::Status Reset(std::optional<Generation> generation);
  absl::Status Stop(std::optional<Generation> generation);

  // These two return what they have deleted as it was last.
  absl::StatusOr<v1::Reader> DeleteReader(const v1::DeleteReaderRequest& request);
  absl::StatusOr<v1::Endpoint> Destroy(std::optional<Generation> generation, bool force);

  // The rest is for outliving the daemon.

  // From now on its settings are in that file.
  absl::Status KeepIn(state::Path path, v1::KeptEndpoint kept);
  // `request` differs from the first in its readers at most.
  void Redeclare(const v1::CreateEndpointRequest& request, v1::KeptEndpoint::Origin origin);
  // After each change. A failure is left to Checkpoint.
  void Remember() { WriteSettings().IgnoreError(); }
  // These two are as Endpoint's.
  absl::Status Checkpoint(bool anew);
  void Suspend();
  // Frees it as Destroy does, and returns whether its files stay.
  absl::StatusOr<bool> Leave();

 private:
  absl::Status WriteSettings(bool was_drained = false);
  // Returns it as it was last.
  v1::Endpoint Free();
  v1::Endpoint DescribeLocked() const;
  absl::Status StartLocked(std::span<const Transfer> transfers, const EndpointStatus& status,
                           TaskPool& pool, const TransferDone& done);
  // Releases `ticket`, and returns the first `read_bytes` of its buffer.
  absl::StatusOr<std::string> Finish(SendStaging::Ticket ticket, size_t read_bytes);

  const std::string name_;
  const EndpointConfig requested_;
  const std::shared_ptr<StreamPump::Signal> reader_news_;
  const std::shared_ptr<StreamPump::Signal> deletion_ =
      reader_news_ != nullptr ? reader_news_->MakeAnother() : nullptr;
  const uint32_t most_readers_;
  std::mutex attach_mutex_;
  // Shared by every call, and exclusive only to take away the two below.
  std::shared_mutex life_mutex_;
  std::unique_ptr<Endpoint> endpoint_;
  std::unique_ptr<SendStaging> staging_;

  ConnectionControl connection_;
  SettingsFile file_;
  // These two are used only within its Update.
  std::optional<Generation> first_generation_;
  bool is_untouched_ = true;
};

}  // namespace rdmad
