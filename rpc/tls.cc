#include "rpc/tls.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509.h>

#include <memory>

#include "absl/cleanup/cleanup.h"
#include "base/files.h"
#include "base/status.h"
#include "base/text.h"

namespace rdmad {
namespace {

// Several times the system's whole bundle.
constexpr size_t kLargestPemBytes = 4 << 20;

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

template <typename T>
Owned<T> FromPem(const std::string& pem, T* (*read)(BIO*, T**, pem_password_cb*, void*),
                 void (*destroy)(T*)) {
  const Owned<BIO> source(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_vfree);
  // Otherwise it would ask the terminal for a passphrase.
  const auto no_passphrase = [](char*, int, int, void*) { return -1; };
  return {read(source.get(), nullptr, no_passphrase, nullptr), destroy};
}

absl::Status BadPem(const std::filesystem::path& file, const std::string& why) {
  return absl::InvalidArgumentError(Quote(file.native()) + " " + why);
}

absl::StatusOr<Owned<X509>> ReadCertificate(const std::filesystem::path& file, std::string& pem) {
  RDMAD_ASSIGN_OR_RETURN(pem, ReadSmallFile(file, kLargestPemBytes));
  Owned<X509> certificate = FromPem(pem, PEM_read_bio_X509, X509_free);
  if (certificate != nullptr) return certificate;
  return BadPem(file, "holds no certificate; give a PEM file with a BEGIN CERTIFICATE line");
}

absl::StatusOr<Owned<X509>> ReadOwnCertificate(const TlsFiles& files, Tls& tls) {
  RDMAD_ASSIGN_OR_RETURN(Owned<X509> certificate, ReadCertificate(files.cert, tls.cert));
  if (X509_cmp_current_time(X509_get0_notAfter(certificate.get())) >= 0) return certificate;
  return BadPem(files.cert, "has expired; renew it");
}

absl::Status ReadKey(const TlsFiles& files, X509* certificate, Tls& tls) {
  RDMAD_ASSIGN_OR_RETURN(tls.key, ReadSmallFile(files.key, kLargestPemBytes));
  const Owned<EVP_PKEY> key = FromPem(tls.key, PEM_read_bio_PrivateKey, EVP_PKEY_free);
  if (key == nullptr) {
    return BadPem(files.key, "holds no private key; give a PEM file with no passphrase");
  }
  if (X509_check_private_key(certificate, key.get()) == 1) return absl::OkStatus();
  return BadPem(files.key, "is not the key of " + Quote(files.cert.native()) + "; give a pair");
}

}  // namespace

absl::StatusOr<std::optional<Tls>> Tls::Load(const TlsFiles& files) {
  if (files.cert.empty() != files.key.empty()) {
    return absl::InvalidArgumentError("a TLS certificate and its key go together; give both");
  }
  if (files.ca.empty() && files.cert.empty()) return std::nullopt;
  // gRPC would take them for its own.
  const absl::Cleanup clear_errors = [] { ERR_clear_error(); };
  Tls tls;
  if (!files.ca.empty())
    RDMAD_RETURN_IF_ERROR(AboutField("ca_file", ReadCertificate(files.ca, tls.ca).status()));
  if (files.cert.empty()) return tls;
  const absl::StatusOr<Owned<X509>> certificate = ReadOwnCertificate(files, tls);
  RDMAD_RETURN_IF_ERROR(AboutField("cert_file", certificate.status()));
  RDMAD_RETURN_IF_ERROR(AboutField("key_file", ReadKey(files, certificate->get(), tls)));
  return tls;
}

}  // namespace rdmad
