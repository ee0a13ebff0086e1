"""Builds device code for flows."""

load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools:fatbin.bzl", "weft_fatbin")

def weft_flow_kernels(name, src, symbol = None, hdrs = [], copts = [], twins = True, **kwargs):
    """A weft_fatbin whose source may include <weft/flow_kernels.cuh>.

    Args:
      name: A C library whose header, NAME.h, declares the image for `weft_kernel`.
      src: One .cu file.
      symbol: The image's name, if not `name`.
      hdrs: The files that `src` includes, apart from Weft's and the toolkit's.
      copts: More flags for nvcc.
      twins: Whether a host compiler can build `src`. If so, NAME_twins holds the simulator's twins
        of its flow kernels, and NAME links them under --@weft//:simulator.
      **kwargs: Common attributes, such as `visibility`.
    """
    symbol = symbol or name
    weft_fatbin(
        name = name + "_fatbin",
        src = src,
        symbol = symbol,
        hdrs = hdrs + [Label(":device_headers")],
        copts = copts,
        **kwargs
    )
    native.genrule(
        name = name + "_header",
        srcs = [name + "_fatbin.h"],
        outs = [name + ".h"],
        cmd = "cp $< $@",
        **kwargs
    )
    cc_library(
        name = name,
        hdrs = [name + ".h"],
        deps = [name + "_fatbin"] + select({
            Label("//tools:simulated"): [name + "_twins"] if twins else [],
            "//conditions:default": [],
        }),
        **kwargs
    )
    if not twins:
        return

    # Nothing builds the twins unless it needs them.
    kwargs["tags"] = kwargs.get("tags", []) + ["manual"]
    native.genrule(
        name = name + "_twins_source",
        srcs = [src],
        outs = [name + "_twins.cc"],
        cmd = "echo '#include \"$<\"' >$@",
        **kwargs
    )
    cc_library(
        name = name + "_twins",
        srcs = [name + "_twins.cc"],
        textual_hdrs = hdrs + [src],
        # The generated source names `src` from the execution root, even in another repository.
        copts = ["-std=c++17", "-O2", "-iquote."],
        linkstatic = True,
        deps = [Label(":twin_support")],
        alwayslink = True,
        **kwargs
    )
