"""Finds the CUDA toolkit: in CUDA_HOME, around the nvcc on PATH, or in /usr/local/cuda."""

_MISSING = """\
load("{rule}", "missing")

[
    missing(
        name = name,
        message = "{reason}. Set CUDA_HOME, put nvcc on PATH, or name your own target with " +
                  "--@weft//:%s=LABEL. Only @weft//runtime builds without CUDA." % name,
        visibility = ["//visibility:public"],
    )
    for name in ["cublas", "cuda_headers", "cudart", "cusolver", "nvcc"]
]
"""

# nvcc finds its headers from its own path, so a symlink will not do. The version is in the script
# so that an upgrade in place invalidates cached fatbins.
_NVCC = """\
#!/bin/sh
# {version}
exec '{nvcc}' "$@"
"""

def _toolkit_root(ctx):
    if ctx.getenv("CUDA_HOME"):
        return ctx.path(ctx.getenv("CUDA_HOME"))
    nvcc = ctx.which("nvcc")
    return nvcc.realpath.dirname.dirname if nvcc else ctx.path("/usr/local/cuda")

def _cuda_repository_impl(ctx):
    smi = ctx.which("nvidia-smi")
    ctx.file("gpu.bzl", "HAS_GPU = %s\n" % bool(smi and ctx.execute([smi, "-L"]).return_code == 0))

    # NVIDIA's installers and conda-forge both keep headers and libraries under targets/.
    root = _toolkit_root(ctx)
    target = root.get_child("targets", "sbsa-linux" if ctx.os.arch == "aarch64" else "x86_64-linux")
    if not target.get_child("include", "cuda_runtime_api.h").exists:
        ctx.file("BUILD.bazel", _MISSING.format(
            reason = "Weft found no CUDA toolkit in %s" % root,
            rule = Label(":missing.bzl"),
        ))
        return

    nvcc = root.get_child("bin", "nvcc")
    version = ctx.execute([nvcc, "--version"]).stdout.strip().split("\n")[-1]
    ctx.file("nvcc.sh", _NVCC.format(nvcc = nvcc, version = version))
    ctx.symlink(target.get_child("include"), "include")
    ctx.template("BUILD.bazel", Label(":cuda.BUILD"), {"{lib}": str(target.get_child("lib"))})

cuda_repository = repository_rule(_cuda_repository_impl, local = True)
