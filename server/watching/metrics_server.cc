#include "server/watching/metrics_server.h"

#include <prometheus/exposer.h>

#include <thread>

#include "dataplane/base/text.h"
#include "server/watching/metrics.h"

namespace rdmad {
namespace {

class BackendCollectable final : public prometheus::Collectable {
 public:
  explicit BackendCollectable(const Backend& backend) : backend_(backend) {}
  std::vector<prometheus::MetricFamily> Collect() const override {
    return CollectMetrics(backend_);
  }

 private:
  const Backend& backend_;
};

class ExposerServer final : public MetricsServer {
 public:
  ExposerServer(Target address, const Backend& backend)
      : address_(std::move(address)),
        collectable_(std::make_shared<BackendCollectable>(backend)),
        // A client that sends nothing holds a thread until the timeout.
        exposer_(std::make_unique<prometheus::Exposer>(
            std::vector<std::string>{"listening_ports", address_.ToString(), "num_threads", "4",
                                     "request_timeout_ms", "5000"})) {
    address_.port = exposer_->GetListeningPorts().at(0);
    exposer_->RegisterCollectable(collectable_);
  }

  ~ExposerServer() override {
    // This waits for a scrape that is reading the backend.
    exposer_->RemoveCollectable(collectable_);
    // CivetWeb's threads take up to 2 s to notice a stop, which is all the time the daemon has.
    std::thread([exposer = std::move(exposer_)]() mutable { exposer.reset(); }).detach();
  }

  const Target& address() const override { return address_; }

 private:
  Target address_;
  const std::shared_ptr<prometheus::Collectable> collectable_;
  std::unique_ptr<prometheus::Exposer> exposer_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<MetricsServer>> MetricsServer::Start(const Target& address,
                                                                    const Backend& backend) {
  try {
    return std::make_unique<ExposerServer>(address, backend);
  } catch (const std::exception& error) {
    return absl::FailedPreconditionError("cannot serve metrics on " + address.ToString() + " (" +
                                         Printable(error.what()) + "); choose another address");
  }
}

}  // namespace rdmad
