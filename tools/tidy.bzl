"""clang-tidy as an aspect, so that Bazel caches it file by file. Use it with --config=tidy."""

load("@rules_cc//cc:defs.bzl", "CcInfo", "cc_common")

# C++ here is tests and benchmarks. Most of its checking time goes into the headers of GoogleTest
# and the standard library, where these checks cost the most and find the least.
_CXX_CHECKS = ",".join([
    "-clang-analyzer-*",
    "-readability-*",
    "-misc-*",
    "-cert-*",
    "-concurrency-*",
    "-bugprone-reserved-identifier",
    "-bugprone-standalone-empty",
    "-bugprone-stringview-nullptr",
    "-bugprone-unchecked-optional-access",
    "-bugprone-unused-return-value",
])

def _tidy(ctx, src, context):
    stamp = ctx.actions.declare_file("%s.tidy/%s.ok" % (ctx.label.name, src.short_path))
    args = ctx.actions.args()
    args.add_all([stamp, "--quiet", "--config-file", ctx.file._config, src])
    if src.extension == "cc":
        args.add("--checks=" + _CXX_CHECKS)
    args.add("--")
    args.add_all(ctx.rule.attr.copts)
    args.add_all(context.defines.to_list() + ctx.rule.attr.local_defines, format_each = "-D%s")
    args.add_all(context.includes, before_each = "-I")
    args.add_all(context.quote_includes, before_each = "-iquote")

    # Bazel makes `includes` system folders, where clang-tidy would report nothing.
    for folder in context.system_includes.to_list():
        args.add("-isystem" if "external/" in folder else "-I", folder)
    ctx.actions.run_shell(
        command = 'clang-tidy-19 "${@:2}" >"$1" 2>&1 || { cat "$1"; exit 1; }',
        arguments = [args],
        inputs = depset([ctx.file._config] + ctx.rule.files.srcs, transitive = [context.headers]),
        outputs = [stamp],
        mnemonic = "ClangTidy",
        progress_message = "Linting " + src.short_path,
        use_default_shell_env = True,
    )
    return stamp

def _tidy_impl(target, ctx):
    if ctx.label.workspace_root or ctx.rule.kind not in ("cc_binary", "cc_library", "cc_test"):
        return []
    private = getattr(ctx.rule.attr, "implementation_deps", [])
    context = cc_common.merge_compilation_contexts(
        compilation_contexts = [t[CcInfo].compilation_context for t in [target] + private],
    )
    own = [src for src in ctx.rule.files.srcs if src.owner.package == ctx.label.package]
    srcs = [src for src in own if src.is_source and src.extension in ("c", "cc")]
    return [OutputGroupInfo(tidy = depset([_tidy(ctx, src, context) for src in srcs]))]

tidy = aspect(
    _tidy_impl,
    attrs = {"_config": attr.label(default = "//:.clang-tidy", allow_single_file = True)},
)
