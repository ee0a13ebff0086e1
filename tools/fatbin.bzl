"""Compiles CUDA kernels into an array that C code hands to Weft's loader."""

load("@rules_cc//cc:defs.bzl", "cc_library")
load(":flags.bzl", "FlagInfo")

_HEADER = """\
#pragma once
#ifdef __cplusplus
extern "C"
#else
extern
#endif
const unsigned long long {symbol}[];
"""

# 64-bit words give the image the alignment that CUDA's loader requires.
_EMBED = """\
set -eo pipefail
{
  echo "const unsigned long long $1[] = {"
  od -An -v -tx8 "$2" | sed -E 's/ ([0-9a-f]+)/0x\\1,/g'
  echo "};"
} >"$3"
"""

def _gencode(arch):
    kind, _, number = arch.partition("_")
    if kind not in ("sm", "compute") or not number[:2].isdigit():
        fail("'%s' is not a GPU architecture: write sm_90 for SASS or compute_90 for PTX" % arch)
    return "-gencode=arch=compute_%s,code=%s" % (number, arch)

# A header is included by its path in its repository, or as <weft/NAME.h> if it is a public one.
def _include_flags(file):
    folders = [folder for folder in [file.root.path, file.owner.workspace_root] if folder]
    flags = ["-I" + ("/".join(folders) or ".")]
    if file.dirname.endswith("/weft"):
        flags.append("-I" + file.dirname.removesuffix("/weft"))
    return flags

def _fatbin_impl(ctx):
    archs = ctx.attr.archs or ctx.attr._archs[FlagInfo].value
    if not archs:
        fail("--@weft//:cuda_archs names no GPU architecture")
    archs = [arch + "a" if arch in ctx.attr.specific else arch for arch in archs]
    fatbin = ctx.actions.declare_file(ctx.label.name + ".fatbin")
    args = ctx.actions.args()
    args.add_all(["-fatbin", "-std=c++17", "-o", fatbin, ctx.file.src])
    args.add_all(archs, map_each = _gencode)
    args.add_all([ctx.file.src] + ctx.files.hdrs, map_each = _include_flags, uniquify = True)
    args.add_all(ctx.attr.copts)
    ctx.actions.run(
        executable = ctx.executable._nvcc,
        arguments = [args],
        inputs = [ctx.file.src] + ctx.files.hdrs,
        outputs = [fatbin],
        execution_requirements = {"supports-path-mapping": "1"},
        mnemonic = "Nvcc",
        progress_message = "Compiling kernels %{input}",
        use_default_shell_env = True,
    )
    ctx.actions.run_shell(
        command = _EMBED,
        arguments = [ctx.attr.symbol, fatbin.path, ctx.outputs.source.path],
        inputs = [fatbin],
        outputs = [ctx.outputs.source],
        mnemonic = "EmbedFatbin",
        use_default_shell_env = True,
    )
    ctx.actions.write(ctx.outputs.header, _HEADER.format(symbol = ctx.attr.symbol))
    return [DefaultInfo(files = depset([fatbin]))]

_fatbin = rule(
    _fatbin_impl,
    attrs = {
        "archs": attr.string_list(),
        "copts": attr.string_list(),
        "hdrs": attr.label_list(allow_files = True),
        "header": attr.output(mandatory = True),
        "source": attr.output(mandatory = True),
        "specific": attr.string_list(),
        "src": attr.label(allow_single_file = [".cu"], mandatory = True),
        "symbol": attr.string(mandatory = True),
        "_archs": attr.label(default = "//:cuda_archs"),
        "_nvcc": attr.label(default = "//:nvcc", allow_files = True, cfg = "exec", executable = True),
    },
)

def weft_fatbin(name, src, symbol = None, hdrs = [], copts = [], archs = [], specific = [], **kwargs):
    """A C library whose header, NAME.h, declares `const unsigned long long SYMBOL[]`.

    Args:
      name: The library. NAME_image is the bare fatbin.
      src: One .cu file. Declare its kernels `extern "C"` to look them up by their plain names.
      symbol: The array's name, if not `name`.
      hdrs: The files that `src` includes, apart from the toolkit's.
      copts: More flags for nvcc.
      archs: Overrides --@weft//:cuda_archs, for kernels that need particular GPUs.
      specific: Architectures to compile, if at all, with their own features: sm_90 as sm_90a.
      **kwargs: Common attributes, such as `visibility`.
    """
    _fatbin(
        name = name + "_image",
        src = src,
        hdrs = hdrs,
        copts = copts,
        archs = archs,
        specific = specific,
        symbol = symbol or name,
        header = name + ".h",
        source = name + ".c",
        **kwargs
    )
    cc_library(name = name, srcs = [name + ".c"], hdrs = [name + ".h"], linkstatic = True, **kwargs)
