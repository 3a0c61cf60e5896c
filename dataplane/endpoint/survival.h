// How an endpoint's memory is left to the next process, and how that takes it over.
#pragma once

#include "dataplane/endpoint/endpoint_memory.h"

namespace rdmad {

// These two are steps of EndpointMemory::Create. The files that they take stay kept until
// OwnFiles, so that a failure on the way loses nothing.
absl::StatusOr<std::shared_ptr<Region>> AdoptRegion(const EndpointMemory::Sources& sources,
                                                    const RegionConfig& config,
                                                    const PagePolicy& policy);
absl::Status AdoptLog(const EndpointMemory::Sources& sources, const SlotLayout& layout,
                      PageLayout pages, const PagePolicy& policy, ReaderLedger::Hooks hooks,
                      EndpointMemory& memory);
void OwnFiles(const EndpointMemory& memory);

// See Endpoint::Keep.
absl::Status KeepFiles(Allocator& allocator, const EndpointMemory& memory);

}  // namespace rdmad
