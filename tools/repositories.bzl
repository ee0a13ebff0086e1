"""What Weft's public targets need from the machine. Each is looked for on first use only."""

load(":cuda_repository.bzl", "cuda_repository")
load(":mpi_repository.bzl", "mpi_repository")

# buildifier: disable=unnamed-macro
def weft_repositories():
    """Call this from a WORKSPACE file. It downloads nothing."""
    cuda_repository(name = "weft_cuda")
    mpi_repository(name = "weft_mpi")

system = module_extension(lambda _: weft_repositories())
