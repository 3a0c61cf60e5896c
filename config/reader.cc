#include "config/reader.h"

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <set>

#include "base/files.h"
#include "base/status.h"
#include "base/text.h"
#include "config/profile_file.h"
#include "config/tree_reader.h"
#include "config/yaml_tree.h"

namespace rdmad::config {
namespace {

void CompleteConnect(v1::Declaration& endpoint) {
  if (endpoint.connect().other_side_case() == v1::ConnectEndpointRequest::OTHER_SIDE_NOT_SET) {
    return endpoint.clear_connect();
  }
  v1::ConnectEndpointRequest& connect = *endpoint.mutable_connect();
  connect.set_name(endpoint.create().name());
  if (connect.has_peer()) connect.mutable_peer()->set_in_background(true);
}

// `keys` are in order.
void NoteCleared(const std::vector<std::string>& keys, const std::string& prefix,
                 v1::CreateEndpointRequest& request) {
  if (request.profile().empty()) return;
  for (auto key = std::ranges::lower_bound(keys, prefix);
       key != keys.end() && key->starts_with(prefix); ++key) {
    const std::string path = key->substr(prefix.size());
    // A list replaces the profile's as a whole.
    const bool is_own = v1::CreateEndpointRequest::descriptor()->FindFieldByName(
                            path.substr(0, path.find('.'))) != nullptr;
    if (is_own && path.find('[') == std::string::npos) request.add_cleared(path);
  }
}

}  // namespace

absl::StatusOr<Document> Parse(const std::string& text, std::string_view name,
                               const ReadOptions& options) {
  Document document;
  document.origins.set_file(name);
  RDMAD_ASSIGN_OR_RETURN(const YAML::Node root,
                         ParseYaml(text, options.most_depth, MostNodes(options), document.origins));
  document.is_lone = options.takes_lone_endpoint && root.IsMap() && !root["endpoints"];
  document.origins.NoteLine("", LineOf(root));
  google::protobuf::Message* top = &document.config;
  if (document.is_lone) top = document.config.add_endpoints();
  RDMAD_ASSIGN_OR_RETURN(const std::vector<std::string> cleared,
                         ReadTree(root, *top, document.origins, options));

  std::set<std::string> names;
  for (int i = 0; i < document.config.endpoints_size(); ++i) {
    v1::Declaration& endpoint = *document.config.mutable_endpoints(i);
    CompleteConnect(endpoint);
    NoteCleared(cleared, document.is_lone ? "" : document.EndpointKey(i) + ".",
                *endpoint.mutable_create());
    const std::string& own = endpoint.create().name();
    if (own.empty() || !names.insert(own).second) {
      return document.origins.Blame(
          document.EndpointKey(i),
          InvalidField("name", own.empty() ? "name is missing; give each endpoint one"
                                           : "name " + Quote(own) +
                                                 " is an earlier endpoint's; choose another"));
    }
  }
  return document;
}

absl::StatusOr<Document> Load(const std::filesystem::path& path, const ReadOptions& options) {
  const absl::StatusOr<std::string> text = ReadSmallFile(path, options.most_bytes);
  if (absl::IsResourceExhausted(text.status())) {
    return absl::InvalidArgumentError(std::string(text.status().message()) +
                                      "; shorten it, or raise --max-config-bytes");
  }
  RDMAD_RETURN_IF_ERROR(text.status());
  // What a failed copy leaves. It would start a daemon without its endpoints and roles.
  if (text->empty()) {
    return absl::InvalidArgumentError(Quote(path.native()) +
                                      " is empty; for the defaults, put a comment in it");
  }
  RDMAD_ASSIGN_OR_RETURN(Document document, Parse(*text, path.native(), options));
  for (int i = 0; i < document.config.endpoints_size(); ++i) {
    RDMAD_RETURN_IF_ERROR(document.origins.Blame(
        document.EndpointKey(i),
        LoadProfileFile(*document.config.mutable_endpoints(i)->mutable_create(),
                        path.parent_path())));
  }
  return document;
}

}  // namespace rdmad::config
