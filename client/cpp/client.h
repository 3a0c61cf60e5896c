#pragma once

#include <chrono>
#include <memory>
#include <string_view>

#include "absl/status/statusor.h"
#include "client/cpp/mapped_file.h"
#include "client/cpp/message_stream.h"
#include "client/cpp/subscription.h"
#include "rdmad/v1/control.pb.h"
#include "rdmad/v1/data.pb.h"
#include "rpc/tls.h"

namespace rdmad {

// A stream from the daemon. Destroying it ends the call.
template <typename Response>
class ResponseStream {
 public:
  virtual ~ResponseStream() = default;
  // Waits for the next message. The end of the stream is an error that says why it ended.
  virtual absl::StatusOr<Response> Read() = 0;
  // Makes Read return CANCELLED. May be called from another thread.
  virtual void Cancel() = 0;
};

struct DeleteOptions {
  // Discards the frames that lossless readers have not released, instead of refusing.
  bool force = false;
  uint64_t generation = 0;
};

// The daemon's API as blocking calls; the .proto files describe each. Thread-safe.
class Client {
 public:
  // Long enough to allocate and pin tens of GiB, and still an answer if the daemon hangs.
  static constexpr std::chrono::seconds kDefaultTimeout{120};

  // `target` is "HOST:PORT" or "unix:PATH". The connection is made by the first call. `timeout` is
  // for each call that waits only for the daemon, and for attaching a reader.
  static absl::StatusOr<std::unique_ptr<Client>> Create(
      std::string_view target, const TlsFiles& tls = {},
      std::chrono::nanoseconds timeout = kDefaultTimeout);
  ~Client();

  absl::StatusOr<v1::GetVersionResponse> GetVersion() const;
  absl::Status CheckFullAccess() const;
  absl::StatusOr<v1::ListDevicesResponse> ListDevices() const;
  // Without a name, of the daemon's host.
  absl::StatusOr<v1::Diagnosis> Diagnose(const std::string& name = "") const;
  absl::StatusOr<v1::Endpoint> CreateEndpoint(const v1::CreateEndpointRequest& request) const;
  absl::StatusOr<v1::Endpoint> ConnectEndpoint(const v1::ConnectEndpointRequest& request) const;
  // A generation of 0 means any.
  absl::StatusOr<v1::Endpoint> GetEndpoint(const std::string& name, uint64_t generation = 0) const;
  // The same for a caller that has other things to do, with so many of its latest events.
  absl::StatusOr<v1::Endpoint> PeekAtEndpoint(const std::string& name,
                                              std::chrono::nanoseconds timeout,
                                              uint32_t event_count = 0) const;
  absl::StatusOr<v1::Endpoint> ResetEndpoint(const std::string& name,
                                             uint64_t generation = 0) const;
  absl::StatusOr<v1::Endpoint> StopEndpoint(const std::string& name, uint64_t generation = 0) const;
  absl::StatusOr<v1::Endpoint> DeleteEndpoint(const std::string& name,
                                              const DeleteOptions& options = {}) const;
  absl::StatusOr<v1::Reader> DeleteReader(const v1::DeleteReaderRequest& request) const;
  absl::StatusOr<v1::ReloadResponse> Reload(bool force = false) const;
  // All pages in one.
  absl::StatusOr<v1::ListEndpointsResponse> ListEndpoints() const;

  // These wait for as long as the peer makes them.
  absl::StatusOr<v1::SendResponse> Send(const v1::SendRequest& request) const;
  absl::StatusOr<v1::WriteResponse> Write(const v1::WriteRequest& request) const;
  absl::StatusOr<v1::ReadResponse> Read(const v1::ReadRequest& request) const;
  // Many Sends, with no wait between them. It may outlive the client.
  std::unique_ptr<MessageStream> SendStream(const std::string& name, uint64_t generation = 0) const;

  // The endpoint's region, in place. Writing takes a region with local_write.
  absl::StatusOr<std::unique_ptr<MappedFile>> MapRegion(const std::string& name,
                                                        bool writable = false) const;

  // Returns once the reader is attached. It is lossless and reads in place, unless `options` or the
  // daemon's distance say otherwise. It may outlive the client.
  absl::StatusOr<std::unique_ptr<Subscription>> Subscribe(
      const std::string& name, const SubscribeOptions& options = {}) const;

  // Streams must not outlive the client.
  std::unique_ptr<ResponseStream<v1::WatchEndpointsResponse>> WatchEndpoints(
      const v1::WatchEndpointsRequest& request) const;
  std::unique_ptr<ResponseStream<v1::FrameBatch>> WatchFrames(
      const v1::WatchFramesRequest& request) const;
  std::unique_ptr<ResponseStream<v1::SniffResponse>> Sniff(const std::string& name) const;

  // Starts bare calls, for those who read the ring by themselves. It may outlive the client.
  SubscribeCall::Opener SubscribeOpener() const;

 private:
  struct Connection;
  explicit Client(std::unique_ptr<Connection> connection);

  const std::unique_ptr<Connection> connection_;
};

}  // namespace rdmad
