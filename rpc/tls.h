#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "absl/status/statusor.h"

namespace rdmad {

// PEM files. With none of them, there is no TLS.
struct TlsFiles {
  // The authority that the other side's certificate must come from. By default the system's.
  std::filesystem::path ca;
  // One's own certificate and its key: both or neither.
  std::filesystem::path cert;
  std::filesystem::path key;
};

// What those files hold.
struct Tls {
  // Checks them too, since gRPC would only fail each handshake, and not say why.
  static absl::StatusOr<std::optional<Tls>> Load(const TlsFiles& files);

  bool operator==(const Tls&) const = default;

  std::string ca;
  std::string cert;
  std::string key;
};

}  // namespace rdmad
