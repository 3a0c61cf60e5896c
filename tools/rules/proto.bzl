"""Runs the system's protoc on .proto files whose import root is their Bazel package."""

def _generate(name, srcs, imports, suffixes, flags, plugin = None):
    outs = [src[:-len(".proto")] + suffix for src in srcs for suffix in suffixes]
    protoc = "$(location @system//:protoc)"

    # Only by way of a descriptor set do the generated descriptors get each field's JSON name.
    # Without it, grpcurl prints field_name where every other client prints fieldName.
    descriptors = "$(RULEDIR)/%s.descriptors" % name
    parse = [protoc, "-I" + native.package_name(), "--include_imports", "-o" + descriptors]
    generate = [protoc, "--descriptor_set_in=" + descriptors]
    generate += [flag + "=$(RULEDIR)" for flag in flags]
    if plugin:
        generate.append("--plugin=protoc-gen-grpc=$(location %s)" % plugin)
    native.genrule(
        name = name,
        srcs = srcs + imports,
        outs = outs,
        tools = ["@system//:protoc"] + ([plugin] if plugin else []),
        cmd = " ".join(parse + srcs + ["&&"] + generate + srcs),
    )
    return outs

def _cc_library(name, outs, **kwargs):
    native.cc_library(
        name = name,
        srcs = [out for out in outs if out.endswith(".cc")],
        hdrs = [out for out in outs if out.endswith(".h")],
        includes = ["."],
        **kwargs
    )

def cc_messages(name, srcs, **kwargs):
    """C++ classes for the messages in `srcs`."""
    outs = _generate(name + "_sources", srcs, [], [".pb.cc", ".pb.h"], ["--cpp_out"])
    _cc_library(name, outs, deps = ["@system//:protobuf"], **kwargs)

def cc_services(name, srcs, imports, messages, **kwargs):
    """C++ stubs and service bases.

    Args:
      name: the library.
      srcs: the files that have services.
      imports: the files that those import.
      messages: the cc_messages target of both.
      **kwargs: for cc_library.
    """
    suffixes = [".grpc.pb.cc", ".grpc.pb.h"]
    plugin = "@system//:grpc_cpp_plugin"
    outs = _generate(name + "_sources", srcs, imports, suffixes, ["--grpc_out"], plugin)
    _cc_library(name, outs, deps = [messages, "@system//:grpc"], **kwargs)
