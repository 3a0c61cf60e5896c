#include "server/certificates.h"

#include <grpc/grpc_security.h>
#include <grpcpp/security/server_credentials.h>

#include <optional>
#include <type_traits>
#include <utility>

namespace rdmad {
namespace {

// Only gRPC's C interface can ask for certificates at each handshake.
struct Fetcher {
  static grpc_ssl_certificate_config_reload_status Fetch(
      void* user_data, grpc_ssl_server_certificate_config** config) {
    Fetcher& self = *static_cast<Fetcher*>(user_data);
    const Tls tls = self.certificates.tls();
    if (std::exchange(self.given, tls) == tls) return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_UNCHANGED;
    const grpc_ssl_pem_key_cert_pair pair{tls.key.c_str(), tls.cert.c_str()};
    // gRPC insists on roots here, though with no authority it asks no client for a certificate.
    const std::string& roots = tls.ca.empty() ? tls.cert : tls.ca;
    *config = grpc_ssl_server_certificate_config_create(roots.c_str(), &pair, 1);
    return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_NEW;
  }

  grpc_server_credentials* MakeCredentials() {
    return grpc_ssl_server_credentials_create_with_options(
        grpc_ssl_server_credentials_create_options_using_config_fetcher(
            certificates.tls().ca.empty()
                ? GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE
                : GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY,
            Fetch, this));
  }

  const Certificates& certificates;
  // gRPC makes one call at a time.
  std::optional<Tls> given;
};

// Later versions of gRPC wrap the C credentials themselves. This form has not been compiled here.
template <typename Base, bool = std::is_abstract_v<Base>>
class FetchedCredentials final : private Fetcher, public Base {
 public:
  explicit FetchedCredentials(const Certificates& source)
      : Fetcher{source}, Base(MakeCredentials()) {}
};

template <typename Base>
class FetchedCredentials<Base, true> final : private Fetcher, public Base {
 public:
  explicit FetchedCredentials(const Certificates& source) : Fetcher{source} {}
  ~FetchedCredentials() override { grpc_server_credentials_release(credentials_); }

  void SetAuthMetadataProcessor(
      const std::shared_ptr<grpc::AuthMetadataProcessor>& /*unused*/) override {}

 private:
  int AddPortToServer(const std::string& address, grpc_server* server) override {
    return grpc_server_add_http2_port(server, address.c_str(), credentials_);
  }

  grpc_server_credentials* const credentials_ = MakeCredentials();
};

}  // namespace

std::shared_ptr<grpc::ServerCredentials> Certificates::MakeCredentials() {
  return std::make_shared<FetchedCredentials<grpc::ServerCredentials>>(*this);
}

bool Certificates::Replace(const Tls& tls) {
  const std::lock_guard lock(mutex_);
  return std::exchange(tls_, tls) != tls;
}

Tls Certificates::tls() const {
  const std::lock_guard lock(mutex_);
  return tls_;
}

}  // namespace rdmad
