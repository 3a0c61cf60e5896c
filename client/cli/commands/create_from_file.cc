#include "client/cli/commands/create_from_file.h"

#include "base/status.h"
#include "base/text.h"
#include "client/cli/output/format.h"
#include "config/reader.h"

namespace rdmad::cli {
namespace {

class FileCreation {
 public:
  FileCreation(const Client& client, const config::Document& document)
      : client_(client), document_(document) {}

  absl::Status Run(const std::vector<int>& chosen) {
    absl::Status status = CreateAndConnect(chosen);
    if (status.ok()) return status;
    for (const std::string& name : made_)
      client_.DeleteEndpoint(name, {.force = true}).IgnoreError();
    return status;
  }

 private:
  // All are created first, since one may be another's peer.
  absl::Status CreateAndConnect(const std::vector<int>& chosen) {
    for (const int index : chosen) {
      const v1::CreateEndpointRequest& request = document_.config.endpoints(index).create();
      absl::Status before = client_.GetEndpoint(request.name()).status();
      if (absl::IsUnavailable(before)) return before;
      RDMAD_RETURN_IF_ERROR(At(index, client_.CreateEndpoint(request).status()));
      if (absl::IsNotFound(before)) made_.push_back(request.name());
    }
    for (const int index : chosen) {
      const v1::Declaration& endpoint = document_.config.endpoints(index);
      if (!endpoint.has_connect()) continue;
      RDMAD_RETURN_IF_ERROR(At(index, client_.ConnectEndpoint(endpoint.connect()).status()));
    }
    return absl::OkStatus();
  }

  absl::Status At(int index, const absl::Status& status) const {
    return document_.origins.Blame(document_.EndpointKey(index), status);
  }

  const Client& client_;
  const config::Document& document_;
  std::vector<std::string> made_;
};

}  // namespace

absl::Status CreateFromFile(const Session& session, const std::string& path,
                            const std::string& name) {
  RDMAD_ASSIGN_OR_RETURN(const config::Document document,
                         config::Load(path, {.takes_lone_endpoint = true}));
  const auto& endpoints = document.config.endpoints();
  std::vector<int> chosen;
  for (int i = 0; i < endpoints.size(); ++i) {
    if (name.empty() || endpoints[i].create().name() == name) chosen.push_back(i);
  }
  if (chosen.empty()) {
    return absl::NotFoundError(Quote(path) + " declares no endpoint" +
                               (name.empty() ? "" : " " + Quote(name)) + "; add it there");
  }
  RDMAD_RETURN_IF_ERROR(FileCreation(session.client, document).Run(chosen));
  for (const int index : chosen) {
    if (!session.json && index != chosen.front()) std::cout << "\n";
    RDMAD_RETURN_IF_ERROR(
        Print(session, session.client.GetEndpoint(endpoints[index].create().name())));
  }
  return absl::OkStatus();
}

}  // namespace rdmad::cli
