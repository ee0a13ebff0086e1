"""Weft as one static and one shared library, for `tools/dev install`."""

load("@rules_cc//cc:defs.bzl", "CcInfo", "cc_binary")

# A symbol is exported if a public header names it. That takes in the few weft__ functions that
# inline code calls. Arguments: archive, version script, header list, objects.
_BUNDLE = """\
set -eo pipefail
ar qcsD "$1" "${@:4}"
names=$(xargs sed 's,//.*,,' <"$3" | grep -oE '\\bweft_\\w+')
{
  echo '{ global:'
  nm -gj --defined-only "$1" | grep -Fx "$names" | sed 's/$/;/'
  echo 'local: *; };'
} >"$2"
"""

# Shared between Weft's own folders. No public header includes them.
_NOT_INSTALLED = ("/internal/clock.h", "/internal/schedule_setting.h")

def _bundle_impl(ctx):
    infos = [dep[CcInfo] for dep in ctx.attr.deps]
    inputs = depset(transitive = [info.linking_context.linker_inputs for info in infos]).to_list()
    objects = [file for input in inputs for lib in input.libraries for file in lib.pic_objects]
    headers = depset(ctx.files.hdrs, transitive = [info.compilation_context.headers for info in infos])
    headers = [header for header in headers.to_list() if "/include/weft/" in header.path]
    headers = [header for header in headers if not header.path.endswith(_NOT_INSTALLED)]
    out = ctx.outputs
    ctx.actions.write(out.header_list, "".join([header.path + "\n" for header in headers]))
    ctx.actions.run_shell(
        command = _BUNDLE,
        arguments = [file.path for file in [out.archive, out.exports, out.header_list] + objects],
        inputs = objects + headers + [out.header_list],
        outputs = [out.archive, out.exports],
        use_default_shell_env = True,
    )

_bundle = rule(
    _bundle_impl,
    attrs = {
        "archive": attr.output(),
        "deps": attr.label_list(providers = [CcInfo]),
        "exports": attr.output(),
        "hdrs": attr.label_list(allow_files = True),
        "header_list": attr.output(),
    },
)

def installed_library(name, deps, system_deps, hdrs = []):
    """Makes libNAME.a, libNAME.so and NAME.headers. Build with --config=install.

    Args:
      name: The library's name, and a filegroup of those three.
      deps: The targets whose code and public headers go in.
      system_deps: What the shared library links with.
      hdrs: More headers to install.
    """
    archive, shared, exports = "lib%s.a" % name, "lib%s.so" % name, name + ".exports"
    _bundle(
        name = name + "_bundle",
        deps = deps,
        hdrs = hdrs,
        archive = archive,
        exports = exports,
        header_list = name + ".headers",
        tags = ["manual"],
    )
    cc_binary(
        name = shared,
        additional_linker_inputs = [archive, exports],
        linkopts = [
            "-Wl,--whole-archive,$(location %s),--no-whole-archive" % archive,
            "-Wl,--version-script=$(location %s)" % exports,
            "-Wl,-soname,%s.0,-Bsymbolic-functions,--as-needed,-z,defs" % shared,
            # Threads keep thread-local destructors that point into the library.
            "-Wl,-z,nodelete",
            "-lm",
        ],
        linkshared = True,
        tags = ["manual"],
        deps = system_deps,
    )
    native.filegroup(name = name, srcs = [archive, shared, name + ".headers"], tags = ["manual"])
