"""Relinks libraries against the simulator without compiling them again.

Setting --//:simulator in a transition would do the same, at the price of a second configuration in
which every source is compiled a second time.
"""

load("@rules_cc//cc:defs.bzl", "CcInfo", "cc_common")

def _linker_inputs(targets):
    return cc_common.merge_cc_infos(
        cc_infos = [target[CcInfo] for target in targets],
    ).linking_context.linker_inputs

def _simulated_impl(ctx):
    real = {input.owner: None for input in _linker_inputs(ctx.attr._real).to_list()}
    kept = [input for input in _linker_inputs(ctx.attr.deps).to_list() if input.owner not in real]
    simulator = _linker_inputs(ctx.attr._simulator).to_list()

    # A library that both sides use must follow both on the linker's command line.
    inputs = [input for input in kept if input not in simulator] + simulator
    runfiles = [dep[DefaultInfo].default_runfiles for dep in ctx.attr.deps]
    return [
        CcInfo(linking_context = cc_common.create_linking_context(linker_inputs = depset(inputs))),
        DefaultInfo(runfiles = ctx.runfiles().merge_all(runfiles)),
        coverage_common.instrumented_files_info(ctx, dependency_attributes = ["deps"]),
    ]

simulated = rule(
    _simulated_impl,
    attrs = {
        "deps": attr.label_list(providers = [CcInfo]),
        "_real": attr.label_list(default = ["//:cublas", "//:cudart"]),
        "_simulator": attr.label_list(default = [
            "//blas/simulator",
            "//cuda/flow:reductions_twins",
            "//cuda/simulator",
        ]),
    },
    doc = "`deps`, for linking only, with the simulator in place of cudart and cuBLAS.",
)
